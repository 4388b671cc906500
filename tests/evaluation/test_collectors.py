import json
import subprocess
import sys

import pytest

from ecdysis_bot.budget import Budget
from ecdysis_bot.common.errors import BudgetSpent, UsageError
from ecdysis_bot.config import BudgetConfig
from ecdysis_bot.evaluation.collectors.function import FunctionCollector
from ecdysis_bot.repo.repository import Repository
from ecdysis_bot.secrets import Secrets
from tests.support.programs import ROOT
from tests.support.workplace import PASS, eventually, reporting, running, write


def writing(*records):
    return f"echo '{chr(10).join(map(json.dumps, records))}' > $ECDYSIS_OUTPUT/results.jsonl"


def test_the_collector_is_told_its_tasks_and_seed(place, monkeypatch):
    monkeypatch.setenv("ECDYSIS_TASKS", "/inherited")
    command = reporting('ls -A $ECDYSIS_OUTPUT; echo $ECDYSIS_SEED; [ -z "$ECDYSIS_TASKS" ] || cat $ECDYSIS_TASKS')
    with place.collector(command) as collector:
        results = collector.collect([place.call(tasks=("a", "b c"), seed=7), place.call(seed=8)])
        assert [each.trajectories[0].output for each in results] == ["7 [a, b c]", "8"]


@pytest.mark.parametrize("code", [1, 100, 255])
def test_results_count_whatever_the_exit_code(place, code):
    collected = place.collect(f"{PASS}; exit {code}")
    assert (collected.problem, len(collected.trajectories)) == ("", 1)


@pytest.mark.parametrize(
    ("command", "settings", "words", "kept"),
    [
        ("echo last words; exit 4", {}, ["exit code 4", "no results", "$ECDYSIS_OUTPUT", "    last words"], 0),
        ("echo hello > $ECDYSIS_OUTPUT/notes.txt", {}, ["no result in notes.txt", "JSON Lines"], 0),
        ("./missing", {}, ["exit code 127", "`link`"], 0),
        ("rm -r $ECDYSIS_OUTPUT", {}, ["no results", "printed nothing"], 0),
        ("echo '{\"task_id\": ' > $ECDYSIS_OUTPUT/results.jsonl", {}, ["cannot be read", "results.jsonl"], 0),
        (PASS, {"setup": "echo no such wheel; false"}, ["setup", "exit code 1", "    no such wheel"], 0),
        (f"{PASS}; kill -9 $$", {}, ["killed by SIGKILL", "memory"], 1),
        (f"{PASS}; echo stuck; sleep 60", {"timeout": 1}, ["timed out after 1 s", "`timeout`", "    stuck"], 1),
        ("echo 'OSError: No space left on device'", {}, ["disk is full", "TMPDIR"], 0),
    ],
)
def test_a_call_that_goes_wrong_says_why(place, command, settings, words, kept):
    collected = place.collect(command, **settings)
    assert [word for word in words if word not in collected.problem] == []
    assert len(collected.trajectories) == place.budget.spent.rollouts == kept
    assert collected.timed_out == ("timeout" in settings)


def test_ambiguous_results_are_a_usage_error(place):
    with pytest.raises(UsageError, match="metric"):
        place.collect(writing({"task_id": "t", "reward": 1}), metric="absent")


def test_secrets_do_not_leave_the_collector(place):
    write(place.path, {".env": "SERVICE=s3cr3t-value\n"})
    assert place.outputs("cat .env", link=[".env"]) == ["SERVICE=[secret]"]
    assert place.collect("cat .env", link=[".env"]).problem.endswith("SERVICE=[secret]")


def test_the_budget_is_charged_with_what_came_back(place):
    records = [{"task_id": name, "reward": 1, "cost": cost} for name, cost in (("a", 0.25), ("b", None), ("c", -9))]
    with place.collector(writing(*records)) as collector:
        list(collector.collect([place.call(tasks=("a",))]))
    assert (place.budget.spent.rollouts, place.budget.spent.eval_usd) == (3, 0.25)


@pytest.mark.parametrize("jobs", [1, 3])
@pytest.mark.parametrize("tasks", [("a", "b"), None])
def test_calls_within_the_budget_are_yielded_and_no_more_start(place, jobs, tasks):
    place.budget, finished = Budget(BudgetConfig(rollouts=4)), []
    with place.collector(f"{PASS}; {PASS}", jobs=jobs) as collector, pytest.raises(BudgetSpent):
        for each in collector.collect([place.call(tasks=tasks)] * 4):
            finished.append(each)
    assert (len(finished), place.budget.spent.rollouts) == (2, 4)


def test_jobs_run_at_once_in_checkouts_of_their_own(place, tmp_path):
    meet = f"touch {tmp_path}/at-$ECDYSIS_SEED; until [ -e {tmp_path}/at-1 -a -e {tmp_path}/at-2 ]; do sleep .02; done"
    with place.collector(reporting(f"{meet}; pwd"), jobs=2) as collector:
        results = list(collector.collect([place.call(seed=1), place.call(seed=2)]))
    assert len({each.trajectories[0].output for each in results}) == 2


def test_leaving_early_ends_the_calls_in_flight(place, nap):
    with place.collector(f"[ $ECDYSIS_SEED = 1 ] || sleep {nap}; {PASS}", jobs=2) as collector:
        results = collector.collect([place.call(seed=1), place.call(seed=2)])
        assert next(results).call.seed == 1
        eventually(lambda: running(nap))
    assert not running(nap)


def test_a_function_can_be_the_collector(place):
    def evaluate(checkout, tasks, seed):
        yield {"task_id": tasks[0], "reward": 1, "output": (checkout / "agent/prompt.txt").read_text() + " abc123"}
        (checkout / "agent/prompt.txt").write_text("spoilt")
        if seed == 2:
            raise ValueError("the key abc123 is wrong")

    arguments = (Repository(place.path), place.config("unused"), evaluate, Secrets(["abc123"]), place.budget)
    with FunctionCollector(*arguments) as collector:
        first, second = collector.collect([place.call(tasks=("a",), seed=seed) for seed in (1, 2)])
    assert first.trajectories == second.trajectories
    assert (first.trajectories[0].output, first.problem) == ("old [secret]", "")
    assert second.problem.endswith("ValueError: the key [secret] is wrong")
    assert place.budget.spent.rollouts == 2


@pytest.mark.parametrize("size", [64_000, 200_000], ids=["for the checkout", "for the results"])
def test_a_full_disk_is_explained(confined, temp, size):
    confined.commit({"large": "x" * 100_000})
    script = f"""
from pathlib import Path
from tests.support.workplace import Workplace
place = Workplace(Path({str(confined.path)!r}), confine=False)
try:
    print(place.collect("cat large large > $ECDYSIS_OUTPUT/results.jsonl").problem)
except Exception as error:
    print(error)
print(list(Path({str(temp)!r}).iterdir()))
"""
    small_disk = ["bwrap", "--dev-bind", "/", "/", "--size", str(size), "--tmpfs", temp]
    printed = subprocess.check_output([*small_disk, sys.executable, "-c", script], cwd=ROOT, text=True)
    assert "The disk is full" in printed
    assert printed.endswith("[]\n")
