"""Whole rounds, coordinated as on Actions."""

import pytest

from ecdysis_bot.evaluation.collectors.protocol import Call
from ecdysis_bot.onboarding.doctor.actions import dispatches
from tests.support.forge.fixes import propose

STRICT = {"rule": "strict"}


def play(hosted):
    with hosted.project() as project:
        return project.round()


def first_pass(hosted):
    with hosted.project() as project:
        [collected] = project.runners.collector.collect([Call(commit=project.base_commit, tasks=None, seed=1)])
    return {each.task_id for each in collected.trajectories}


def test_the_first_pass_is_sharded_only_while_history_knows_the_tasks(hosted):
    hosted.publish(collector={"jobs": 2}, gate=STRICT)
    assert play(hosted).status == "merged"
    assert hosted.asked() == [["all"], [1], [5, 6], [6, 6]]

    first_pass(hosted)
    assert hosted.asked()[4:] == [[1], [5, 6]]

    hosted.forge.push("main", {"tasks.json": '{"task-01": "alpha", "task-13": "beta"}'})
    assert first_pass(hosted) == {"task-01", "task-13"}
    assert hosted.asked()[6:] == [["all"]]


def test_a_round_out_of_job_time_goes_on_without_paying_twice(hosted):
    hosted.publish(gate=STRICT)
    hosted.first(hosted.work, lambda run: None)
    with hosted.short_of_time():
        paused = play(hosted)
    assert (paused.status, paused.waiting_for) == ("waiting", "next_run")

    hosted.work(hosted.runs[1])
    with hosted.fresh_project() as project:
        record = project.round()
    assert (record.id, record.status) == (paused.id, "merged")
    assert [run.inputs["commit"] for run in hosted.runs].count(record.candidate) == 1


def test_doctor_knows_about_how_many_dispatches_a_round_takes(hosted, model):
    hosted.publish(harness={"check": "true"})
    propose(model, beta=["Mind beta.\n"], manners=["Be nice.\n"], gamma=["Mind gamma.\n"])
    with hosted.project() as project:
        assert project.round().status == "merged"
        evals, others = dispatches(project.config)
    checks = sum(hosted.assignment(run).order.check for run in hosted.runs)
    print(f"{len(hosted.runs) - checks} dispatches of the eval and {checks} of `check`")
    assert (len(hosted.runs) - checks, checks) == (pytest.approx(evals, rel=0.2), others)


def test_the_outside_editor_runs_in_a_job_and_its_changes_are_merged(hosted):
    command = "grep -q 'mind beta' && echo beta > agent/new.md && chmod +x agent/new.md"
    hosted.publish(editor={"command": command}, gate=STRICT)
    assert play(hosted).status == "merged"
    assert [run.inputs["kind"] for run in hosted.runs] == ["eval", "edit", "eval", "eval"]
    assert hosted.forge.git("ls-tree", "main", "agent/new.md").startswith("100755")
    assert not hosted.service.stored()
