"""Real files, against counts that were made without this package."""

import json
from statistics import fmean

import pytest

from ecdysis_bot.common.errors import EcdysisError
from ecdysis_bot.results.groups.analysis import group_failures
from ecdysis_bot.results.read import read_results
from ecdysis_bot.results.records import from_record, to_record


@pytest.mark.parametrize("kind", ["tau2", "tau1", "inspect", "promptfoo", "junit", "csv"])
def test_counts(shared_data, kind):
    files = json.loads((shared_data / "expected.json").read_bytes())["files"]
    chosen = {name: counts for name, counts in files.items() if counts["format"] == kind}
    assert chosen
    for name, counts in chosen.items():
        runs = list(read_results(shared_data / name, lenient=True))
        found = group_failures(runs)
        wanted = [counts[key] for key in ("records", "distinct_tasks", "unscored", "failures_scored")]
        assert [found.trajectories, found.tasks, found.unscored, found.failures] == wanted, name
        scored = [run.reward for run in runs if run.reward is not None]
        assert (round(fmean(scored), 6) if scored else None) == counts["mean_reward_scored"], name
        assert [from_record(json.loads(json.dumps(to_record(run)))) for run in runs] == runs, name


def test_real_failures_fall_into_useful_groups_also_when_read_in_brief(shared_data):
    checked = 0
    for path in (shared_data / "tau2").iterdir():
        found = group_failures(read_results(path))
        assert group_failures(read_results(path, brief=True)) == found, path
        if found.failures >= 20:
            checked += 1
            assert max(group.failures for group in found.groups) <= 0.45 * found.failures, path
            assert sum(group.failures for group in found.groups if group.recurring) >= 0.7 * found.failures, path
    assert checked == 3


def test_a_trajectory_without_its_job_is_explained(shared_data):
    with pytest.raises(EcdysisError, match="ATIF trajectory, which holds no reward"):
        list(read_results(next((shared_data / "harbor/atif").iterdir())))


def test_tau2_keys_that_the_tool_ignores_are_no_mistake(shared_data):
    runs = {run.task_id: run for run in read_results(shared_data / "tau2/airline50_gpt-oss-120b.json")}
    assert "wrong arguments" not in str(runs["11"].findings)  # It passed, though its flights had a price and airports.
    assert runs["20"].findings[0].about == "payment_methods"
    assert 'flights was [{"flight_number":"HAT289","date":"2024-05-26"}]' in runs["8"].feedback
    assert "# Airline Agent Policy" in runs["8"].messages[0].content and "Sophia" in runs["8"].scenario
