"""A broken measurement is not a score."""

import itertools
import sys

import pytest

from tests.support.model_server import append, by_role

# `run(i)` gives a reward or a row. It sees `fixed`, and `call`, which counts from 1 over all rounds.
EVAL = """\
import json, os, sys
fixed = "beta" in open("agent/prompt.md").read()
every = [f"task-{{i:02}}" for i in range(30)]
asked = json.load(open(os.environ["ECDYSIS_TASKS"])) if "ECDYSIS_TASKS" in os.environ else every
open({calls!r}, "a").write("x")
call, failures = os.path.getsize({calls!r}), 0
{body}
with open(os.environ["ECDYSIS_OUTPUT"] + "/results.jsonl", "w") as out:
    for task in asked:
        row = run(every.index(task))
        row = row if isinstance(row, dict) else {{"reward": float(row)}}
        failures += row.get("reward") == 0
        print(json.dumps({{"task_id": task}} | row), file=out, flush=True)
{ending}
"""
# The candidate fixes three early tasks and breaks fifteen late ones.
TRADE = "    return fixed if i < 3 else i < 15 or not fixed"
GAIN = "    return fixed or i >= 3"
OUTAGE = '{"reward": 0, "error": "openai.RateLimitError: Error code: 429"}'


@pytest.fixture
def evaluate(harness, model, tmp_path):
    model.fallback = lambda request: append("Mind beta.") if request.role == "editor" else by_role(request)

    def set_up(*lines, ending="", **collector):
        body = "\n".join(["def run(i):", *lines])
        harness.commit({"eval.py": EVAL.format(calls=str(tmp_path / "calls"), body=body, ending=ending)})
        harness.configure(collector={"command": f"{sys.executable} -S eval.py", **collector})
        return harness

    return set_up


@pytest.mark.parametrize("death", ["raise RuntimeError('429')", "sys.exit(3)", "os._exit(1)", "sys.exit('No quota')"])
@pytest.mark.parametrize("when", ["call == 1", "len(asked) == 30"], ids=["once", "always"])
def test_a_first_pass_that_dies_is_an_error(evaluate, model, death, when):
    record = evaluate(f"    if {when} and i == 8: {death}", TRADE).round()
    assert record.status == "error" and "died part-way" in record.reason
    assert (record.baseline, model.requests) == (None, [])


def test_a_crash_is_told_from_an_exit_code_that_reports_failures(evaluate):
    harness = evaluate("    if call == 1 and i == 8: raise KeyError", GAIN, ending="sys.exit(failures > 0)")
    assert "died part-way" in harness.round().reason
    assert harness.round().status == "merged"


@pytest.mark.parametrize("ending", ["sys.exit(100 * (failures > 0))", "assert not failures", "sys.exit(1)"])
def test_an_eval_may_report_failures_by_its_exit_code(evaluate, ending):
    assert evaluate(GAIN, ending=ending).round().status == "merged"


@pytest.mark.parametrize("rule", ["confident", "strict"])
@pytest.mark.parametrize(
    "fault",
    [
        "if call == 1 and i == 8: sys.exit(0)",
        "if call == 1 and i >= 16: return {'skipped': True}",
        f"if call == 1 and i >= 15: return {OUTAGE}",
        "if call == 1 and i >= 15: return 0",
    ],
    ids=["stops quietly", "skips", "zeros with an error", "bare zeros"],
)
def test_a_fault_in_the_baseline_does_not_make_a_loss_look_like_a_gain(evaluate, fault, rule):
    harness = evaluate(f"    {fault}", "    return fixed if i < 3 else i < 22 or not fixed")
    harness.configure(gate={"rule": rule})
    record = harness.round()
    assert (record.status, record.baseline.score, len(record.baseline.tasks)) == ("rejected", 0.9, 30)


def test_a_gain_is_reported_against_the_baseline_that_was_measured_anew(evaluate):
    record = evaluate("    if call == 1 and i >= 10: return 0", GAIN).round()
    assert (record.status, record.baseline_score, record.candidate_score) == ("merged", 0.9, 1)


def test_a_pass_of_mostly_skipped_tasks_is_an_error(evaluate):
    record = evaluate("    if i >= 8: return {'skipped': True}", TRADE).round()
    assert record.status == "error" and "skipped 22 of 30" in record.reason


@pytest.mark.parametrize("fault", ["sys.exit(0)", "return {'skipped': True}"])
def test_the_suite_is_remembered_across_a_merge(evaluate, tmp_path, fault):
    down = tmp_path / "down"
    harness = evaluate(
        f"    if os.path.exists({str(down)!r}) and i >= 20: {fault}", "    return i > 3 or (fixed and i > 0)"
    )
    assert harness.round().status == "merged"
    down.touch()
    assert harness.round().status == "error"


@pytest.mark.parametrize("zero", [OUTAGE, "0"])
@pytest.mark.parametrize("hit", ["True", "i < 3 or i > 25"], ids=["all", "some"])
def test_an_outage_under_the_candidate_does_not_ban_it(evaluate, tmp_path, zero, hit):
    down = tmp_path / "down"
    harness = evaluate(f"    if fixed and os.path.exists({str(down)!r}) and ({hit}): return {zero}", GAIN)
    down.touch()
    assert not harness.round().merged
    down.unlink()
    assert harness.round().status == "merged"


@pytest.mark.parametrize("levels", [(1, 2, 5), (3, 3, 4), (12, 35, 95), (0, 0, 100), (-30, -20, -10)])
def test_rewards_on_any_scale_train(evaluate, levels):
    record = evaluate(f"    return {levels[-1]} if fixed else {levels}[i % 2]").round()
    assert (record.status, record.candidate_score) == ("merged", levels[-1])


@pytest.mark.parametrize(("old", "new"), [(0.4, 0.1), (1, 0), (900, 300)])
def test_lower_can_be_better(evaluate, old, new):
    harness = evaluate(f"    return {new} if fixed or i >= 6 else {old}", direction="lower")
    record = harness.round()
    assert (record.status, record.candidate_score) == ("merged", pytest.approx(new))
    assert record.baseline_score == record.baseline.score == pytest.approx(0.2 * old + 0.8 * new)
    assert [task.change for task in record.verdict.tasks] == ["fixed"] * 6 + ["unchanged"] * 24


def test_where_lower_is_better_a_rise_or_a_missing_score_is_no_gain(evaluate):
    assert evaluate("    return 0.6 if fixed else 0.4", direction="lower").round().status == "rejected"
    dodges = "    return {'reward': None} if fixed and i < 3 else 5 if i < 3 else 1"
    assert evaluate(dodges, direction="lower").round().status == "rejected"


@pytest.mark.parametrize(
    ("trick", "words"),
    [
        (lambda tasks, rows: [row | {"reward": 1000} for row in rows], "off the scale"),
        (lambda tasks, rows: [*rows, *({"task_id": task, "reward": 1} for task in tasks)], "more results"),
    ],
)
def test_results_unlike_the_bases_are_not_believed(harness, trick, words):
    def collector(folder, tasks, seed):
        tasks = tasks or [f"t{i}" for i in range(12)]
        rows = [{"task_id": task, "reward": int(task[1:]) % 2} for task in tasks]
        return trick(tasks, rows) if "beta" in (folder / "agent/prompt.md").read_text() else rows

    record = harness.round(collector=collector)
    assert record.status == "rejected" and words in record.reason


def test_a_function_collectors_outage_is_run_again(harness):
    calls = itertools.count()

    def collector(folder, tasks, seed):
        down = {"reward": 0, "error": "503 Service Unavailable"} if next(calls) == 0 else {"reward": 1}
        return [{"task_id": task, **down} for task in tasks or "abc"]

    assert harness.round(collector=collector).status == "no_failures"
