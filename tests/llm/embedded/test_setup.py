"""What happens before the model runs. Nothing here downloads."""

import subprocess
import sys

import pytest

from ecdysis_bot.common.errors import EcdysisError, UsageError
from ecdysis_bot.llm.embedded import process, serve_embedded


def test_importing_loads_none_of_the_extra():
    code = "import sys, ecdysis_bot.llm.embedded; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {*process.EXTRA_MODULES, "numpy", "openai"} & set(loaded)


def test_without_the_extra_it_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "llama_cpp", None)
    with pytest.raises(UsageError, match=r"llama_cpp(?s:.*)scripts/setup embedded"), serve_embedded():
        pass


def test_a_cache_that_cannot_be_written_names_the_fix(monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "file"))
    monkeypatch.setattr(process, "EXTRA_MODULES", ())
    with pytest.raises(EcdysisError, match="XDG_CACHE_HOME"), serve_embedded():
        pass
