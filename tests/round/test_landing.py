"""Landing beside uncommitted work, and on a base that moves."""

import pytest

from tests.support.harness import EVAL
from tests.support.model_server import append, write


def meanwhile(action, reply=None):
    """An editor's reply that comes only after someone has done something."""
    return lambda _: (action(), reply or append("Mind beta."))[1]


def test_uncommitted_work_the_stash_and_the_config_survive(harness):
    harness.write({"README.md": "Stashed."})
    harness.git("stash")
    harness.write({"README.md": "Staged."})
    harness.git("add", "README.md")
    harness.write({"README.md": "Unstaged.", "notes.txt": "Untracked."})

    def state():
        asked = (["status", "--porcelain"], ["diff"], ["diff", "--cached"], ["stash", "list"], ["config", "--list"])
        return [harness.git(*args) for args in asked]

    before = state()
    assert harness.round().status == "merged"
    assert state() == before


def test_work_in_the_way_makes_the_round_wait_and_the_next_run_lands_it_for_free(harness, model):
    base = harness.head
    harness.write({"agent/prompt.md": "Half a thought"})
    waiting = harness.round()
    assert (waiting.status, harness.head, harness.read()) == ("waiting", base, "Half a thought")
    assert "git stash" in waiting.reason and "agent/prompt.md" in waiting.reason

    harness.git("stash")
    landed = harness.round()
    assert (landed.id, landed.status, landed.usage) == (waiting.id, "merged", waiting.usage)
    assert len(model.requests) == 9 and len(harness.rounds()) == 1


def test_an_ignored_file_is_not_overwritten(harness, model):
    harness.commit({".gitignore": "mine.md\n"})
    harness.write({"agent/mine.md": "Private notes."})
    model.script("editor", write("agent/mine.md", "Mind beta."))
    assert harness.round().status == "waiting"
    assert harness.read("agent/mine.md") == "Private notes."


def test_a_base_that_is_not_checked_out_moves_without_any_file(harness):
    harness.git("switch", "--quiet", "-c", "side")
    side = harness.head
    record = harness.round(base="main")
    assert (harness.git("rev-parse", "main"), harness.head) == (record.merged, side)
    assert harness.read() == "Mind alpha.\n"


def test_a_move_outside_inputs_is_carried_over(harness, model):
    harness.configure(collector={"inputs": ["eval.py", "tasks.json"]}, gate={"rule": "strict"})
    model.script("editor", meanwhile(lambda: harness.commit({"README.md": "Better docs."}, "Docs")))
    record = harness.round()
    assert (record.status, record.usage.rollouts) == ("merged", 36)
    assert harness.git("log", "-1", "--format=%s", "main^") == "Docs"
    assert (harness.read("README.md"), harness.read()) == ("Better docs.", "Mind alpha.\nMind beta.\n")


def test_a_move_inside_inputs_is_judged_again(harness, model):
    model.script("editor", meanwhile(lambda: harness.commit({"agent/more.md": "A person fixed beta."})))
    record = harness.round()
    assert (record.status, record.base) == ("rejected", harness.head)
    assert record.baseline_score == pytest.approx(2 / 3)


def test_a_base_that_keeps_moving_is_judged_again_once_and_then_waits(harness):
    restless, candidates = True, set()

    def collector(folder, tasks, seed):
        fixed = "beta" in (folder / "agent/prompt.md").read_text()
        if fixed and restless and (version := (folder / "eval.py").read_text()) not in candidates:
            candidates.add(version)
            harness.commit({"eval.py": f"{EVAL}# {len(candidates)}\n"})
        return [{"task_id": task, "reward": fixed} for task in tasks or "abcdef"]

    record = harness.round(collector=collector)
    # It moves once in screening, and once in each of the two verdicts.
    assert (record.status, record.waiting_for, len(candidates)) == ("waiting", "steady_base", 3)

    restless = False
    assert harness.round(collector=collector).merged == harness.head
    assert harness.read("eval.py").endswith("# 3\n")


def test_a_conflicting_move_ends_the_round(harness, model):
    model.script("editor", meanwhile(lambda: harness.commit({"agent/prompt.md": "Rewritten, alpha too.\n"})))
    assert harness.round().status == "inconclusive"
    assert harness.read() == "Rewritten, alpha too.\n"


def test_a_rewound_base_does_not_get_its_dropped_commit_back(harness, model):
    harness.commit({"mistake.txt": "Oops."})
    model.script("editor", meanwhile(lambda: harness.git("reset", "--quiet", "--hard", "HEAD^")))
    assert harness.round().status == "merged"
    assert "mistake.txt" not in harness.git("ls-tree", "-r", "main")


def test_a_merge_in_progress_is_left_alone(harness):
    harness.git("switch", "--quiet", "-c", "side")
    harness.commit({"README.md": "Theirs."})
    harness.git("switch", "--quiet", "main")
    base = harness.commit({"README.md": "Ours."})
    with pytest.raises(AssertionError):
        harness.git("merge", "side")
    assert (harness.round().status, harness.head) == ("waiting", base)
