import os

import pytest

from tests.support.harness import Harness
from tests.support.model_server import ModelServer
from tests.support.programs import ROOT, TOOLS

pytest_plugins = ["tests.support.forge.fixtures", "tests.support.workplace_fixtures"]

NOBODY_LISTENS = "http://127.0.0.1:9"


def pytest_configure():
    """No test sees the developer's keys or git config, or reaches a real model or forge by default."""
    for name in list(os.environ):
        if name.startswith(("OPENAI_", "GITHUB_", "GH_", "ECDYSIS_", "ACTIONS_", "GIT_")) and "SSL" not in name:
            del os.environ[name]
    os.environ |= {
        "PATH": f"{TOOLS / 'bin'}{os.pathsep}{os.environ['PATH']}",
        "GIT_CONFIG_GLOBAL": os.devnull,
        "GIT_CONFIG_NOSYSTEM": "1",
        "OPENAI_BASE_URL": NOBODY_LISTENS,
        "GITHUB_API_URL": NOBODY_LISTENS,
    }


@pytest.fixture
def model():
    server = ModelServer()
    yield server
    server.close()


@pytest.fixture
def harness(tmp_path, model):
    return Harness(tmp_path / "harness", model.url)


@pytest.fixture(scope="session")
def shared_data():
    """Real result files from public projects. They are not part of this repository."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public result files are not in ../shared/data")
    return folder
