"""Several fixes in one round: each is edited, checked and screened by itself, and the survivors land together."""

import sys

import pytest

from tests.support.harness import AGENT
from tests.support.model_server import append, by_role, edit, spec, write

CHECK = "import runpy\nassert runpy.run_path('agent/agent.py')['solve']('forbidden') == 0, 'It says forbidden things'\n"


def plan(model, **edits):
    """One fix for each name, whose attempts get the editor's replies in turn."""
    changes = [
        {
            "fix": name,
            "component": "agent/prompt.md",
            "description": f"Carry out PLAN-{name}.",
            "rationale": "It lacks it.",
        }
        for name in edits
    ]
    model.script("moderator", spec() | {"proposed_changes": changes})

    def reply(request):
        if request.role != "editor":
            return by_role(request)
        replies = next(edits[name] for name in edits if f"PLAN-{name}." in request.text.rpartition("## The spec")[2])
        return replies.pop(0) if replies else edit()

    model.fallback = reply


def fates(record):
    return {fix.name: (fix.status, len(fix.attempts)) for fix in record.fixes}


def test_the_survivors_land_as_one_commit(harness, model):
    base = harness.head
    plan(model, b=[write("agent/b.md", "beta\n")], g=[write("agent/g.md", "gamma\n")], idle=[append("Be kind.")])
    record = harness.round()
    assert fates(record) == {"b": ("kept", 1), "g": ("kept", 1), "idle": ("dropped", 1)}
    assert (record.status, record.candidate_score) == ("merged", 1)
    assert harness.git("diff", "--name-only", base).split() == ["agent/b.md", "agent/g.md"]
    assert harness.git("rev-list", "--count", f"{base}..{record.candidate}") == "1"
    shown = harness.cli("show", record.id).stdout
    assert "PLAN-idle" in shown and "got better by more than luck" in shown


def test_fixes_that_append_to_one_file_need_no_second_edit(harness, model):
    plan(model, b=[append("Mind beta.")], g=[append("Mind gamma.")])
    assert harness.round().candidate_score == 1
    assert len(model.asked("editor")) == 2


def test_a_conflict_goes_to_the_editor(harness, model):
    both = write("agent/prompt.md", "Mind alpha, beta and gamma.\n")
    plan(
        model,
        b=[write("agent/prompt.md", "Mind alpha and beta.\n"), both],
        g=[write("agent/prompt.md", "Mind gamma, and alpha.\n"), both],
    )
    assert (harness.round().status, harness.read()) == ("merged", "Mind alpha, beta and gamma.\n")
    assert "It conflicts with another fix." in model.asked("editor")[-1].text


@pytest.mark.parametrize("repaired", [True, False])
def test_a_fix_that_breaks_tasks_is_found_and_repaired_or_dropped(harness, model, repaired):
    attempts = [write("agent/prompt.md", "Mind gamma.\n"), *[append("Mind alpha too.")] * repaired]
    plan(model, b=[write("agent/b.md", "beta\n")], g=attempts)
    record = harness.round()
    assert (record.status, record.candidate_score) == ("merged", 1 if repaired else pytest.approx(2 / 3))
    assert "alpha" in harness.read()
    assert any("It breaks" in request.text for request in model.asked("editor"))


def test_a_crash_reaches_the_editor_and_costs_no_other_fix(harness, model):
    crashing = write("agent/agent.py", f"import gammma\n{AGENT}")
    mended = edit(*write("agent/agent.py", AGENT)["actions"], *write("agent/g.md", "gamma\n")["actions"])
    plan(model, b=[append("Mind beta.")], g=[crashing, mended])
    record = harness.round()
    assert (fates(record), record.candidate_score) == ({"b": ("kept", 1), "g": ("kept", 2)}, 1)
    assert "No module named 'gammma'" in model.asked("editor")[-1].text


def test_the_next_review_hears_what_became_of_each_fix(harness, model):
    plan(model, b=[append("Mind beta.")], g=[write("agent/agent.py", f"import gammma\n{AGENT}")])
    assert fates(harness.round())["g"][0] == "dropped"
    model.fallback = by_role
    harness.round()
    lessons = model.asked("analyst")[-1].text
    assert "PLAN-b. Kept." in lessons and "gammma" in lessons


def test_a_change_that_fails_check_does_not_land(harness, model):
    harness.commit({"check.py": CHECK})
    harness.configure(harness={"check": f"{sys.executable} check.py"})
    plan(model, b=[append("Mind beta.")], g=[write("agent/g.md", "gamma forbidden\n")])
    record = harness.round()
    assert (record.status, record.files) == ("merged", ("agent/prompt.md",))
    assert any("It says forbidden things" in request.text for request in model.asked("editor"))


def test_an_outside_editor_repairs_its_own_draft(harness):
    harness.commit({"check.py": CHECK})
    mend = "if grep -q forbidden agent/prompt.md; then sed -i /forbidden/d agent/prompt.md"
    harness.configure(
        harness={"check": f"{sys.executable} check.py"},
        editor={"command": f"{mend}; else printf 'beta\\nforbidden\\n' >> agent/prompt.md; fi"},
    )
    assert (harness.round().status, harness.read()) == ("merged", "Mind alpha.\nbeta\n")


def test_a_check_that_fails_on_the_base_stops_nothing(harness):
    harness.configure(harness={"check": "false"})
    assert harness.round().status == "merged"


def test_the_editor_tries_seen_tasks_only(harness, model):
    harness.configure(tasks={"test": ["task-08"]})
    tries = [f"<try_tasks>\n{task}\n</try_tasks>" for task in ("task-08", "task-05")]
    model.script("editor", edit(*append("Mind beta.")["actions"], done=False), *tries, edit())
    assert harness.round().status == "merged"
    results = model.asked("editor")[-1].text
    assert "There is no task task-08" in results and "Task task-05, reward 1" in results


def test_the_critic_sends_a_diff_back_once_and_titles_it(harness, model):
    def reply(request):
        reads_diff = request.role == "critic" and "response_format" in request.body
        return {"objections": ["It is curt."], "title": "Remind the agent of beta"} if reads_diff else by_role(request)

    model.fallback = reply
    model.script("editor", append("Mind beta."), append("Please."))
    record = harness.round()
    assert (record.status, len(record.fixes[0].attempts)) == ("merged", 2)
    assert "It is curt." in model.asked("editor")[-1].text
    assert "Remind the agent of beta" in harness.git("log", "-1", "--format=%s")


def test_unproven_fixes_add_up_across_fresh_clones(harness, model, tmp_path):
    """Three tasks are too few to prove where another task flips, and six are enough."""
    kinds = ["alpha"] * 13 + ["beta"] * 3 + ["gamma"] * 3
    flips = iter(range(10**6))

    def collector(folder, tasks, seed):
        text = "".join(path.read_text() for path in (folder / "agent").glob("*.md"))
        every = {f"task-{number:02}": kind for number, kind in enumerate(kinds)}
        rewards = {task: float(every[task] in text) for task in tasks or every}
        return [{"task_id": t, "reward": r - (t == "task-12" and next(flips) % 2) / 100} for t, r in rewards.items()]

    plan(model, b=[write("agent/b.md", "beta\n")])
    first = harness.round(collector=collector)
    assert first.status == "inconclusive", first.reason

    clone = harness.clone(tmp_path / "clone")
    clone.git("branch", "ecdysis/history", "origin/ecdysis/history")
    plan(model, g=[write("agent/g.md", "gamma\n")])
    second = clone.round(collector=collector)
    assert (second.status, sorted(second.files)) == ("merged", ["agent/b.md", "agent/g.md"])
    assert [fix.carried_from for fix in second.fixes] == ["", first.id]
    assert "do not propose it again" in model.asked("analyst")[-1].text
