"""Landing and rolling back beside files that git does not track."""

import shutil

import pytest

from ecdysis_bot import EcdysisError
from tests.support.workplace import write


def changing(files, removed=None):
    """An editor that fixes beta, and also makes these changes."""

    def editor(folder, *_):
        if removed:
            shutil.rmtree(folder / removed) if (folder / removed).is_dir() else (folder / removed).unlink()
        write(folder, {"agent/prompt.md": "Mind alpha and beta.\n", **files})

    return editor


@pytest.mark.parametrize("ignored", ["memory\nmine\n", ""], ids=["ignored", "untracked"])
@pytest.mark.parametrize(
    ("mine", "added", "removed"),
    [
        ("agent/memory", "agent/memory/notes.txt", None),
        ("agent/memory", "agent/memory/deep/er/notes.txt", None),
        ("agent/memory/deep/work", "agent/memory", None),
        ("agent/old/mine", "agent/old", "agent/old"),
    ],
)
def test_a_file_in_the_way_makes_the_round_wait(harness, ignored, mine, added, removed):
    base = harness.commit({".gitignore": ignored, "agent/old/tracked.txt": "Old.\n"})
    harness.write({mine: "My work."})
    record = harness.round(editor=changing({added: "New.\n"}, removed))
    assert (record.waiting_for, harness.head, harness.read(mine)) == ("clean_files", base, "My work.")
    assert mine in record.reason

    (harness.path / mine).unlink()
    assert harness.round().status == "merged" and harness.read(added) == "New.\n"


@pytest.mark.parametrize("target", ["elsewhere", "nowhere"])
@pytest.mark.parametrize("added", ["agent/memory", "agent/memory/notes.txt"])
def test_an_ignored_symlink_stays(harness, tmp_path, target, added):
    harness.commit({".gitignore": "memory\n"})
    (tmp_path / "elsewhere").mkdir()
    (harness.path / "agent/memory").symlink_to(tmp_path / target)
    assert harness.round(editor=changing({added: "New.\n"})).waiting_for == "clean_files"
    assert (harness.path / "agent/memory").is_symlink() and not list((tmp_path / "elsewhere").iterdir())


def test_ignored_files_beside_a_change_stay_and_stop_nothing(harness):
    harness.commit({".gitignore": "mine\n", "agent/old/tracked.txt": "Old.\n"})
    mine = {"agent/old/mine": "In a folder that is emptied.", "agent/new/mine": "In a folder that is added."}
    harness.write(mine)
    assert harness.round(editor=changing({"agent/new/notes.txt": "New.\n"}, "agent/old")).status == "merged"
    with harness.project() as project:
        assert project.rollback().reverted == harness.head
    assert {name: harness.read(name) for name in mine} == mine


@pytest.mark.parametrize(
    ("old", "new", "mine"),
    [("agent/old", {"agent/old/notes.txt": "New.\n"}, "agent/old/mine"), ("agent/old/tracked.txt", {}, "agent/old")],
)
def test_a_rollback_removes_no_ignored_file(harness, old, new, mine):
    harness.commit({old: "Old.\n"})
    merged = harness.round(editor=changing(new, "agent/old")).merged
    harness.write({".git/info/exclude": f"/{mine}\n", mine: "My work."})
    with harness.project() as project, pytest.raises(EcdysisError, match="untracked agent/old"):
        project.rollback()
    assert (harness.head, harness.read(mine)) == (merged, "My work.")
