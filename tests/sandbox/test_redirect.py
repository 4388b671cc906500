"""Every way of reaching the user's tree must end in the checkout. The tree says "user", the commits "old" and "new"."""

import shlex
import venv

import pytest

from tests.support.programs import require
from tests.support.workplace import write

FINDER = """
import sys
from importlib.util import spec_from_file_location

class Finder:
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        return spec_from_file_location(name, {init!r}) if name == "agent" else None

sys.meta_path.append(Finder)
"""
IMPORT = "-c 'import agent.core'"
BOTH = ["HEAD~", "HEAD"]


@pytest.fixture
def project(either, monkeypatch):
    """Its `python` is a virtual environment inside the tree."""

    def saying(word):
        return {
            "agent/core.py": f"print('{word}')",
            "agent/index.js": f"console.log('{word}')",
            "agent/say": f"#!/bin/sh\necho {word}",
        }

    write(either.path, saying("old"))
    (either.path / "agent/say").chmod(0o755)
    either.commit({"agent/__init__.py": "", "evals/keep": "", **saying("old")})
    either.commit(saying("new"))
    write(either.path, saying("user"))
    venv.create(either.path / ".venv", symlinks=True)
    (either.packages,) = either.path.glob(".venv/lib/*/site-packages")
    monkeypatch.setenv("PATH", str(either.path / ".venv/bin"), prepend=":")
    return either


def test_search_paths(project, monkeypatch, tmp_path):
    (tmp_path / "alias").symlink_to(project.path)
    monkeypatch.setenv("PATH", str(project.path / "agent"), prepend=":")
    monkeypatch.setenv("PYTHONPATH", f"/nowhere:{tmp_path}/alias")
    monkeypatch.setenv("TOOL", str(project.path / "agent/say"))
    assert project.outputs(f'cd evals; say; "$TOOL"; python {IMPORT}', BOTH) == ["old old old", "new new new"]


def test_absolute_paths_in_the_command(project):
    root, escaped = project.path, str(project.path).replace(" ", r"\ ")
    command = (
        f"'{root}/.venv/bin/python' \"{root}/agent/core.py\"; {escaped}/agent/say; sh -c \"'{root}'/agent/say\";"
        f"cd {shlex.quote(str(root))} && agent/say"
    )
    assert project.outputs(command) == ["new new new new"]


@pytest.mark.parametrize("kind", ["path", "finder"])
def test_editable_installs(project, kind):
    files = {"finder.py": FINDER.format(init=str(project.path / "agent/__init__.py")), "a.pth": "import finder"}
    write(project.packages, files if kind == "finder" else {"a.pth": str(project.path)})
    command = f"cd evals; python {IMPORT}; PYTHONPATH=other python {IMPORT}"
    assert project.outputs(command, BOTH) == ["old old", "new new"]


def test_a_linked_virtual_environment_and_its_sitecustomize(project):
    write(project.packages, {"a.pth": str(project.path), "mine.py": "print('library')"})
    write(project.path, {".venv/hooks/sitecustomize.py": "import mine"})
    command = f"cd evals; PYTHONPATH=../.venv/hooks ../.venv/bin/python {IMPORT}"
    assert project.outputs(command, link=[".venv"]) == ["library new"]


def test_a_setup_that_installs_into_a_shared_environment(project, tmp_path):
    venv.create(tmp_path / "shared", symlinks=True)
    (packages,) = tmp_path.glob("shared/lib/*/site-packages")
    command, setup = f"cd evals; {tmp_path}/shared/bin/python {IMPORT}", f"pwd > {packages}/a.pth"
    assert project.outputs(command, [*BOTH, "HEAD~"], setup=setup) == ["old", "new", "old"]


def test_node_path_and_workspace_packages(project, monkeypatch):
    require("node")
    write(project.path, {"node_modules/library/index.js": "console.log('library')", "node_modules/@us/README": ""})
    (project.path / "node_modules/@us/agent").symlink_to("../../agent")
    monkeypatch.setenv("NODE_PATH", str(project.path))
    command = """node -e 'require("library"); require("@us/agent")'; node -e 'require("agent")'"""
    assert project.outputs(command, link=["node_modules"]) == ["library new new"]


@pytest.mark.parametrize("either", ["confined"], indirect=True)
def test_confinement_also_catches_paths_inside_scripts(project):
    write(project.packages, {"a.pth": str(project.path)})
    project.commit({"run.sh": f"python -I {IMPORT}; '{project.path}/agent/say'; cat '{project.path}'/agent/*.csv"})
    assert project.outputs("sh run.sh 2> /dev/null") == ["new new"]
    write(project.path, {"agent/untracked.csv": "data"})
    assert project.outputs("sh run.sh") == ["new new data"]
