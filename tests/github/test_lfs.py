"""An editable file in Git LFS is edited as its content."""

import pytest

from ecdysis_bot.repo import lfs
from tests.support.harness import Harness
from tests.support.model_server import append, edit
from tests.support.programs import require

ROWS = "".join(f"q{n},a{n}\n" for n in range(2000))
FAQ = "agent/faq.md"


@pytest.fixture
def harness(tmp_path, model):
    require("git-lfs")
    harness = Harness(tmp_path / "repo", model.url, subfolder="shop")
    harness.git("lfs", "install", "--local", "--skip-repo")
    harness.commit({".gitattributes": "faq*.md filter=lfs diff=lfs merge=lfs -text\n", FAQ: ROWS})
    return harness


def is_pointer(harness, path=FAQ):
    return harness.git("show", f"main:shop/{path}").startswith("version https://git-lfs")


@pytest.mark.parametrize("outside", [False, True])
def test_it_is_edited_shown_and_undone_as_its_content(harness, model, outside):
    if outside:
        harness.configure(editor={"command": f"echo Mind beta. >> {FAQ}; echo New. > agent/faq2.md"})
    new = {"action": "write", "path": "agent/faq2.md", "text": "New."}
    model.script("editor", edit(*append("Mind beta.", FAQ)["actions"], new))
    record = harness.round()
    assert (record.status, harness.read(FAQ)) == ("merged", f"{ROWS}Mind beta.\n"), record.reason
    assert is_pointer(harness) and is_pointer(harness, "agent/faq2.md") and not harness.git("status", "--short")
    shown = harness.cli("show").stdout
    assert " q1999,a1999\n+Mind beta." in shown and "+New." in shown and "oid sha256" not in shown + str(model.requests)

    if outside:
        harness.git("revert", "--no-edit", "HEAD")
    else:
        assert harness.cli("rollback").exit_code == 0
    assert harness.read(FAQ) == ROWS and is_pointer(harness) and not harness.git("status", "--short")


def test_the_guards_read_the_content(harness, model):
    harness.configure(editor={"command": f"echo beta is for task-05 >> {FAQ}"})
    assert "hard-codes task ids" in harness.round().reason


@pytest.mark.parametrize("change", [">>", ">"])
def test_one_that_is_too_large_to_read_is_not_changed(harness, monkeypatch, change):
    monkeypatch.setattr(lfs, "FILE_BYTES", 100)
    harness.configure(editor={"command": f"echo Mind beta. | tee -a agent/prompt.md {change} {FAQ}"})
    assert "too large to edit" in harness.round().reason and harness.read(FAQ) == ROWS

    harness.configure(editor={"command": "echo Mind beta. >> agent/prompt.md"})
    assert harness.round().status == "merged" and harness.read(FAQ) == ROWS


def test_on_github_the_content_is_fetched_and_pushed_with_the_token(harness, team, forge, model):
    def runner():
        return Harness(forge.clone("--depth=1"), model.url, subfolder="shop", create=False)

    def on_server():
        clone = forge.clone()
        forge.git("lfs", "install", "--local", cwd=clone)
        forge.git("lfs", "pull", cwd=clone)
        return (clone / "shop" / FAQ).read_text()

    team.host()
    forge.git("lfs", "push", "--all", "origin", cwd=harness.path)
    forge.api("PATCH", "", {"private": True})
    model.script("editor", append("Mind beta.", FAQ))
    record = runner().round(github=True)
    assert (record.status, on_server()) == ("merged", f"{ROWS}Mind beta.\n"), record.reason
    assert team.file(f"shop/{FAQ}").startswith("version https://git-lfs")

    with runner().project(github=True) as project:
        project.rollback()
    assert on_server() == ROWS
