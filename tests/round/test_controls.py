"""What must not break, what it may cost, and what to work on."""

import json

import pytest

from tests.round.test_fixes import plan
from tests.support.harness import EVAL, TASKS
from tests.support.model_server import append, write


def reporting(harness, **fields):
    """The eval adds these Python expressions to each result. They see the prompt as `text`."""
    more = "".join(f'        line["{name}"] = {value}\n' for name, value in fields.items())
    read = '        text = Path("agent/prompt.md").read_text()\n'
    harness.commit({"eval.py": EVAL.replace("        print(", f"{read}{more}        print(")})


@pytest.mark.parametrize("rule", ["confident", "strict"])
def test_a_broken_protected_task_stops_a_larger_gain(harness, model, rule):
    harness.configure(tasks={"protected": ["*-01"]}, gate={"rule": rule})
    reporting(harness, reward='reward * (task != "task-01" or "gamma" not in text)')
    plan(model, both=[append("Mind beta and gamma.")])
    record = harness.round()
    assert (record.status, record.verdict.protected_broken) == ("rejected", ("task-01",))
    assert "protected, and none may get worse: task-01" in model.asked("analyst")[0].text
    assert ("It breaks 1 task" in model.asked("editor")[-1].text) == (rule == "confident")


def test_the_fix_that_breaks_a_protected_task_is_dropped_and_the_rest_lands(harness, model):
    harness.configure(tasks={"protected": ["task-01"]})
    reporting(harness, reward='reward * (task != "task-01" or "gamma" not in text)')
    plan(model, b=[write("agent/b.md", "beta\n")], g=[append("Mind gamma.")])
    record = harness.round()
    assert (record.status, record.files) == ("merged", ("agent/b.md",))


def test_protected_tasks_are_never_hidden(harness):
    harness.configure(tasks={"protected": ["task-0?"]}, gate={"hidden": 0.9})
    assert set(harness.round().baseline.hidden) <= {"task-10", "task-11", "task-12"}


def test_a_pattern_that_matches_no_task_is_an_error(harness, model):
    harness.configure(tasks={"protected": ["saftey-*"]})
    ran = harness.cli("round")
    assert ran.exit_code and "saftey-*, which matches no training task" in ran.stdout + ran.stderr
    assert not model.requests


@pytest.mark.parametrize(("cost", "status"), [(0.2, "merged"), (0.21, "rejected")])
def test_the_cost_may_double_and_is_shown(harness, cost, status):
    reporting(harness, cost=f'{cost} if "beta" in text else 0.1', seconds=3)
    record = harness.round()
    assert record.status == status, record.reason
    shown = f"$0.1 → ${cost}, 3.0 s → 3.0 s"
    assert shown in harness.cli("show", record.id).stdout
    assert (shown in harness.git("log", "-1")) == (status == "merged")
    [line] = harness.cli("log", "--json").lines
    assert line["cost"] == pytest.approx({"base": 0.1, "candidate": cost})
    assert line["size"]["candidate"] - line["size"]["base"] == len("Mind beta.\n")


@pytest.mark.parametrize(("after", "status"), [(0.1, "merged"), (None, "rejected")])
@pytest.mark.parametrize("field", ["cost", "seconds"])
def test_with_a_weight_a_round_without_failures_works_on_spending(harness, model, field, after, status):
    harness.commit({"tasks.json": json.dumps(dict.fromkeys(TASKS, "alpha"))})
    harness.configure(gate={f"{field}_weight": 0.1})
    reporting(harness, **{field: f'{after} if "beta" in text else 1'})
    record = harness.round()
    assert record.status == status, record.reason
    assert "The dearest are task-" in model.asked("analyst")[0].text
    if status == "merged":
        assert (record.baseline_score, record.candidate_score) == pytest.approx((0.9, 0.99))
        assert {task.change for task in record.verdict.tasks} == {"unchanged"}


def test_a_weight_on_what_no_result_reports_is_an_error(harness):
    harness.configure(gate={"cost_weight": 1})
    ran = harness.cli("round")
    assert ran.exit_code and "no result has `cost`" in ran.stdout + ran.stderr


def test_the_focus_of_the_command_replaces_the_configs(harness, model):
    harness.configure(review={"focus": "Refunds"})
    assert harness.round().focus == "Refunds" and "Refunds" in model.asked("editor")[-1].text
    harness.cli("train", "--rounds", 1, "--focus", "Late parcels")
    assert "Late parcels" in (asked := model.asked("analyst")[-1].text) and "Refunds" not in asked


@pytest.mark.parametrize(
    ("prompt", "exit_code"), [("Mind alpha and beta.", 0), ("Mind alpha, please.", 0), ("Relax.", 1), ("alpha rude", 1)]
)
def test_compare_check_fails_what_is_worse_or_fails_check(harness, prompt, exit_code):
    harness.configure(harness={"check": "! grep rude agent/prompt.md"})
    harness.commit({"agent/prompt.md": prompt})
    assert harness.cli("compare", "main~", "main", "--check").exit_code == exit_code
