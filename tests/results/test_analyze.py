"""The `analyze` command, run as a user runs it."""

import json
import subprocess
import sys

import pytest

TABLE = """agent,task_id,reward,feedback
old,a,0.5,order 12 lacks its date
old,b,0,order 99 lacks its date
new,a,0,order 12 lacks its date
new,b,1,
old,c,,
"""


def analyze(*arguments):
    command = [sys.executable, "-c", "from ecdysis_bot.cli import main; main()", "analyze", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_the_table_shows_causes_examples_and_steadiness(write):
    ran = analyze(write(TABLE))
    assert "order … lacks its date\n" in ran.stdout
    assert "e.g. task a: order 12 lacks its date" in ran.stdout
    assert "in every trial: 1 task (a)" in ran.stdout
    assert "in some trials: 1 task (b)" in ran.stdout
    assert '"old", "new". They are pooled' in ran.stderr


def test_json_with_a_threshold_and_a_provider(write):
    found = json.loads(analyze(write(TABLE), "--json", "--threshold", 0.5, "--provider", "old").stdout)
    assert [found[key] for key in ("trajectories", "tasks", "unscored", "failures", "score")] == [3, 3, 1, 1, 0.25]
    assert [(group["tasks"], group["failures"], group["recurring"]) for group in found["groups"]] == [(["b"], 1, False)]


def test_a_folder_without_results_says_what_it_passed_over(write):
    ran = analyze(write("task_id,score\na,1\n", "scores.csv").parent)
    assert ran.returncode == 1
    assert "scores.csv: it has no `reward`" in ran.stderr
    assert "holds no results" in ran.stderr


@pytest.mark.parametrize(
    ("rewards", "options", "failures"),
    [((1, 3, 5), (), 2), ((40, 40, 40), (), 3), ((100, 100), (), 0), ((0, 0.2, 1), ("--direction", "lower"), 2)],
)
def test_failures_are_found_on_any_scale(write, rewards, options, failures):
    path = write([{"task_id": index, "reward": reward} for index, reward in enumerate(rewards)])
    assert json.loads(analyze(path, "--json", *options).stdout)["failures"] == failures
