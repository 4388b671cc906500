import sys
import tempfile
import uuid

import pytest

from ecdysis_bot.sandbox.confinement import unconfined_reason
from tests.support.programs import missing
from tests.support.workplace import Workplace, running


@pytest.fixture
def home(tmp_path, monkeypatch):
    (tmp_path / "home").mkdir(exist_ok=True)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    for name in ("XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path / "home"


@pytest.fixture
def temp(tmp_path, monkeypatch):
    """The folder for temporary files, which must be empty again after the test."""
    (tmp_path / "temp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "temp"))
    monkeypatch.setattr(tempfile, "tempdir", None)
    yield tmp_path / "temp"
    assert not list((tmp_path / "temp").glob("ecdysis-*"))


@pytest.fixture
def place(tmp_path, home, temp):
    return Workplace.create(tmp_path / "my répo", {"agent/prompt.txt": "old", "answers.txt": "42"})


@pytest.fixture
def confined(place):
    if sys.platform != "linux":
        pytest.skip("bubblewrap runs only on Linux")
    if reason := unconfined_reason():
        missing(reason)
    return place


@pytest.fixture(params=["confined", "unconfined"])
def either(request, place):
    if request.param == "confined":
        return request.getfixturevalue("confined")
    place.confine = False
    return place


@pytest.fixture
def nap():
    """An argument for `sleep` by which a test knows its own processes."""
    seconds = f"300.{uuid.uuid4().int % 10**9}"
    yield seconds
    for process in running(seconds):
        process.kill()
