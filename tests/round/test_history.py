"""The history branch: shared between clones, and readable by every later release."""

import json
from pathlib import Path

import pytest

from ecdysis_bot import EcdysisError
from ecdysis_bot.common.errors import UsageError
from ecdysis_bot.record.round import FORMAT_VERSION, Round
from tests.support.model_server import append

RELEASED = sorted(Path(__file__).with_name("released").glob("*.bundle"))


def test_two_clones_histories_merge_without_conflict(harness, model, tmp_path):
    model.script("editor", append("One."), append("Two."), append("Three."))
    shared = harness.round()
    clone = harness.clone(tmp_path / "clone")
    ours, theirs = harness.round(), clone.round()

    clone.git("fetch", "--quiet")
    assert clone.rounds() == [shared, ours, theirs]
    assert clone.git("merge-tree", "--write-tree", "ecdysis/history", "origin/ecdysis/history")
    latest = clone.round()
    assert clone.git("ls-tree", "--name-only", "ecdysis/history").split() == [
        r.id for r in (shared, ours, theirs, latest)
    ]
    clone.git("push", "--quiet", "origin", "ecdysis/history")


def test_a_round_is_found_by_any_unique_start_or_end_of_its_id(harness):
    with harness.project() as project:
        for id_ in ("20270101-000000-aaaaaa", "20270102-000000-bbbbbb"):
            project.history.save(Round(id=id_, base_branch="main", base=harness.head))
        assert project.history.get("bbb").id == project.history.get("20270102").id == id_
        for name in ("2027", "ccc"):
            with pytest.raises(UsageError, match="ecdysis-bot log"):
                project.history.get(name)


def test_a_newer_format_gets_a_clear_message(harness):
    with harness.project() as project:
        project.history.save(Round(version=FORMAT_VERSION + 1, base_branch="main", base=harness.head))
    with pytest.raises(EcdysisError, match="Upgrade ecdysis-bot"):
        harness.round()


def assert_holds(read, stored):
    """Later releases may add fields, and may lose none."""
    if isinstance(stored, dict):
        for key in stored:
            assert_holds(read[key], stored[key])
    elif isinstance(stored, list):
        for pair in zip(read, stored, strict=True):
            assert_holds(*pair)
    else:
        assert read == stored or read == stored.replace("+00:00", "Z")


def test_every_released_format_has_a_history_to_read():
    assert [path.stem for path in RELEASED] == [f"v{version + 1}" for version in range(FORMAT_VERSION)]


@pytest.mark.parametrize("bundle", RELEASED, ids=lambda path: path.stem)
def test_a_released_history_opens_whole(harness, bundle, tmp_path):
    harness.git("fetch", "--quiet", str(bundle), "ecdysis/history:ecdysis/history", "main:released")
    harness.git("switch", "--quiet", "released")
    rounds = harness.rounds()
    assert [record.id for record in rounds] == harness.git("ls-tree", "--name-only", "ecdysis/history").split() != []
    for record in rounds:
        stored = json.loads(harness.git("show", f"ecdysis/history:{record.id}/round.json"))
        assert_holds(record.model_dump(mode="json"), stored)
    assert harness.cli("report", "--output", tmp_path / "report.html").exit_code == 0
    assert "mind-gamma" in harness.cli("skills", "list").stdout


@pytest.mark.parametrize("stage", ["review", "edit", "judge", "land"])
def test_a_round_that_version_1_left_unfinished_is_taken_to_its_end(harness, model, monkeypatch, stage):
    monkeypatch.setenv("OPENAI_BASE_URL", model.url)
    branch, bundle = f"in-{stage}", Path(__file__).with_name("unfinished") / "v1.bundle"
    harness.git("fetch", "--quiet", str(bundle), "ecdysis/history:ecdysis/history", f"{branch}:{branch}")
    harness.git("switch", "--quiet", branch)
    [left] = [record for record in harness.rounds() if record.base_branch == branch]
    assert (left.version, left.stage, left.finished) == (1, stage, False)

    record = harness.round()
    assert (record.id, record.status, record.merged) == (left.id, "merged", harness.head)
    assert bool(model.asked("analyst")) == (stage == "review")
    assert harness.read() == "Mind alpha.\nMind beta.\n"
    assert json.loads(harness.git("show", f"ecdysis/history:{record.id}/round.json"))["version"] == FORMAT_VERSION
