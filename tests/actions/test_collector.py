import os
import time
from contextlib import closing
from uuid import uuid4

import pytest

from ecdysis_bot.common.errors import BudgetSpent, EcdysisError, Paused
from ecdysis_bot.evaluation.collectors.protocol import Call
from ecdysis_bot.github.actions.messages import Result
from ecdysis_bot.results.trajectory import Trajectory
from tests.support.forge.messages import BAD_GATEWAY, NO_PERMISSION
from tests.support.harness import EVAL, TASKS

ALL = tuple(TASKS)


def calls(hosted, *task_lists, commit=None):
    commit = commit or hosted.harness.head
    return [Call(commit=commit, tasks=tasks, seed=uuid4().int % 2**31) for tasks in task_lists]


def collect(hosted, *task_lists):
    with hosted.project() as project:
        return list(project.runners.collector.collect(calls(hosted, *task_lists)))


def ids(collected):
    return sorted(each.task_id for each in collected.trajectories)


def ran_on(hosted, commits):
    """Whether origin gave each run the files of its commit."""
    trees = [hosted.harness.git("rev-parse", f"{commit}^{{tree}}") for commit in commits]
    return [hosted.forge.tip(f"{run.inputs['commit']}^{{tree}}") for run in hosted.runs] == trees


def answering(hosted, reward=1, **fields):
    """A run that makes its results up, for tests that are not about the job's side."""

    def answer(run, shards=None):
        for name in shards or run.shards:
            tasks = hosted.assignment(run, name).order.tasks
            made_up = tuple(Trajectory(task_id=task, reward=reward, **fields) for task in tasks)
            run.upload(name, Result(trajectories=made_up).to_bytes())
        if not shards:
            run.over.set()

    return answer


def test_a_step_is_one_sharded_dispatch_for_each_commit(hosted):
    hosted.publish(collector={"jobs": 2, "link": ["only-on-a-laptop"]})
    base, candidate = hosted.harness.head, hosted.harness.commit({"agent/prompt.md": "alpha beta gamma"})
    step = calls(hosted, ALL, ALL[:4], commit=base) + calls(hosted, ALL, commit=candidate)
    with hosted.project() as project:
        collected = {each.call: each for each in project.runners.collector.collect(step)}
        assert project.budget.spent.rollouts == 28

    assert hosted.asked() == [[1], [5, 6, 2, 2], [6, 6]]
    assert ran_on(hosted, [base, base, candidate])
    assert [ids(collected[call]) for call in step] == [list(call.tasks) for call in step]
    assert [sum(each.reward for each in collected[call].trajectories) for call in step] == [4, 4, 12]
    assert not hosted.service.stored()


def both_sides(hosted, jobs, **sections):
    hosted.publish(collector={"jobs": jobs}, **sections)
    base, candidate = hosted.harness.head, hosted.harness.commit({"agent/prompt.md": "alpha beta gamma"})
    return calls(hosted, ALL[:1], commit=candidate) + calls(hosted, ALL[:1], commit=base)


def test_base_and_candidate_run_side_by_side_and_keep_their_own_results(hosted):
    def end_both(run):
        answering(hosted, reward=0)(run)
        answering(hosted, reward=1)(hosted.runs[0])

    step = both_sides(hosted, jobs=2)
    hosted.first(lambda run: None, end_both)
    with hosted.project() as project, hosted.short_of_time():
        rewards = {each.call: each.trajectories[0].reward for each in project.runners.collector.collect(step)}
    assert [rewards[call] for call in step] == [1, 0]
    assert ran_on(hosted, [call.commit for call in step])


@pytest.mark.parametrize("jobs", [1, 2])
def test_no_more_than_jobs_start_at_once_and_a_later_invocation_takes_them_up(hosted, jobs):
    step = both_sides(hosted, jobs)
    hosted.first(*[lambda run: None] * jobs)
    with hosted.project() as project, hosted.short_of_time(), pytest.raises(Paused):
        list(project.runners.collector.collect(step))
    assert len(hosted.runs) == jobs
    for run in hosted.runs:
        hosted.work(run)
    with hosted.project() as project:
        assert {each.call for each in project.runners.collector.collect(step)} == set(step)
    assert len(hosted.runs) == 2


def test_the_other_side_is_cancelled_if_unwanted(hosted):
    step = both_sides(hosted, jobs=2)
    hosted.first(answering(hosted), lambda run: None)
    with hosted.project() as project, closing(project.runners.collector.collect(step)) as results:
        next(results)
    assert [run.cancelled for run in hosted.runs] == [False, True]


def test_the_other_side_is_not_dispatched_when_the_money_is_gone(hosted):
    step = both_sides(hosted, jobs=1, budget={"usd": 1})
    hosted.first(answering(hosted, cost=2))
    with hosted.project() as project, pytest.raises(BudgetSpent):
        list(project.runners.collector.collect(step))
    assert len(hosted.runs) == 1


def test_the_config_comes_from_the_base(hosted):
    hosted.publish()
    hosted.harness.configure(collector={"command": "exit 1"})
    [collected] = collect(hosted, None)
    assert (ids(collected), collected.problem) == (list(ALL), "")


def test_an_eval_that_ignores_the_task_list_is_paid_and_counted_once(hosted):
    hosted.harness.commit({"eval.py": EVAL.replace("filter(tasks.get, wanted)", "tasks")})
    hosted.publish(collector={"jobs": 4})
    with hosted.project() as project:
        collected = list(project.runners.collector.collect(calls(hosted, ALL, ALL[:6])))
        assert project.budget.spent.rollouts == 24
    assert [ids(each) for each in collected] == [list(ALL)] * 2
    assert hosted.asked() == [[1], [6]]


def test_a_paused_pass_of_such_an_eval_is_picked_up_too(hosted):
    hosted.harness.commit({"eval.py": EVAL.replace("filter(tasks.get, wanted)", "tasks")})
    hosted.publish(collector={"jobs": 4})
    hosted.first(hosted.work, lambda run: None)
    with hosted.short_of_time(), pytest.raises(Paused):
        collect(hosted, ALL, ALL)
    hosted.work(hosted.runs[1])
    assert ids(collect(hosted, ALL)[0]) == list(ALL)
    assert len(hosted.runs) == 2


def test_a_task_that_every_shard_returns_is_charged_but_counted_once(hosted):
    hosted.harness.commit({"eval.py": EVAL.replace("filter(tasks.get, wanted)", "{*wanted, 'task-12'}")})
    hosted.publish(collector={"jobs": 2})
    with hosted.project() as project:
        [collected] = project.runners.collector.collect(calls(hosted, ALL))
        assert (ids(collected), project.budget.spent.rollouts) == (list(ALL), 14)


def test_five_thousand_random_ids_fit_the_dispatches(hosted):
    hosted.publish()
    hosted.service.execute = answering(hosted)
    tasks = tuple(str(uuid4()) for _ in range(5000))
    [collected] = collect(hosted, tasks)
    assert ids(collected) == sorted(tasks)
    assert {run.inputs["jobs"] for run in hosted.runs} == {"1"}


def test_a_call_is_yielded_while_its_run_goes_on_and_the_rest_is_cancelled_if_unwanted(hosted):
    hosted.publish()
    hosted.first(lambda run: answering(hosted)(run, run.shards[1:]))
    with hosted.project() as project, closing(project.runners.collector.collect(calls(hosted, ALL, ALL[:2]))) as step:
        assert ids(next(step)) == list(ALL[:2])
        assert not hosted.runs[0].over.is_set()
    assert hosted.runs[0].cancelled


def test_jobs_that_have_not_started_are_cancelled_when_the_money_is_gone(hosted):
    hosted.publish(budget={"usd": 1, "rollouts": 40})
    hosted.first(lambda run: answering(hosted, cost=0.1)(run, run.shards[:1]))
    with pytest.raises(BudgetSpent, match=r"\$1 ran out"):
        collect(hosted, ALL, ALL, ALL, ALL)
    assert hosted.asked() == [[12, 12, 12]]
    assert hosted.runs[0].cancelled


def test_only_a_lost_or_unreadable_shard_is_run_again(hosted):
    def mishaps(run):
        run.upload(run.shards[1], "not a result")
        answering(hosted)(run, run.shards[:1])
        run.over.set()

    hosted.publish(collector={"jobs": 3})
    hosted.first(answering(hosted), mishaps, answering(hosted))
    [collected] = collect(hosted, ALL)
    assert (ids(collected), hosted.asked()) == (list(ALL), [[1], [3, 4, 4], [4, 4]])


def test_a_shard_that_is_always_lost_ends_in_an_error_that_links_to_its_log(hosted):
    hosted.publish()
    hosted.service.execute = lambda run: run.over.set()
    with pytest.raises(EcdysisError, match=r"3 attempts.*/actions/runs/2"):
        collect(hosted, ALL)
    assert len(hosted.runs) == 3


def pause(hosted):
    with hosted.short_of_time(), pytest.raises(Paused):
        collect(hosted, ALL)


def test_the_next_invocation_picks_up_a_paused_run_and_counts_it_once(hosted):
    answer = answering(hosted)
    hosted.publish(collector={"jobs": 2})
    hosted.first(answer, lambda run: answer(run, run.shards[:1]), answer, answer)
    pause(hosted)
    assert not hosted.runs[1].cancelled

    looks = iter(range(3))
    hosted.forge.proxy.route("GET", "/actions/runs/1", lambda *_: next(looks, None) == 2 and answer(hosted.runs[1]))
    assert [ids(each) for each in collect(hosted, ALL)] == [list(ALL)]
    assert len(hosted.runs) == 2
    collect(hosted, ALL)
    assert len(hosted.runs) == 4


@pytest.mark.parametrize(
    "flaw", ["another commit", "another branch", "a pull request", "over a day old", "an old error"]
)
def test_results_from_elsewhere_are_not_taken(hosted, flaw):
    hosted.publish()
    hosted.first(lambda run: None, answering(hosted, reward=0))
    pause(hosted)
    [run] = hosted.runs
    answering(hosted, reward=1)(run)
    match flaw:
        case "another commit":
            run.title = run.title.replace(hosted.harness.head, "f" * 40)
        case "another branch":
            run.branch = "ecdysis/round/1"
        case "a pull request":
            run.event = "pull_request"
        case "over a day old":
            os.utime(hosted.service.stored()[0], (0, time.time() - 25 * 3600))
        case "an old error":
            run.upload(run.shards[0], Result(error="The key has expired.").to_bytes())
    [collected] = collect(hosted, ALL)
    assert {each.reward for each in collected.trajectories} == {0}


def test_secrets_reach_no_artifact_and_are_scrubbed_again_on_arrival(hosted, monkeypatch):
    monkeypatch.setenv("EVAL_KEY", "hush-0123456789")
    hosted.harness.commit({"eval.py": EVAL.replace('"no idea"', 'os.environ["EVAL_KEY"]')})
    hosted.publish(collector={"secrets": ["EVAL_KEY"]})
    hosted.first(hosted.work, answering(hosted, output="hush-0123456789"))
    for _ in range(2):
        [collected] = collect(hosted, ALL[-1:])
        assert collected.trajectories[0].output == "[secret]"
    assert not any(b"hush" in content for content in hosted.runs[0].uploaded)


def test_a_failing_eval_is_reported_and_not_run_again(hosted):
    hosted.publish(collector={"command": "echo no such model; exit 3"})
    [collected] = collect(hosted, ALL)
    assert "no such model" in collected.problem
    assert len(hosted.runs) == 1


def test_an_eval_is_stopped_before_its_job_is(hosted, monkeypatch):
    hosted.publish(collector={"command": "sleep 60"})
    with hosted.project() as project:
        collector = project.runners.collector
        monkeypatch.setenv("ECDYSIS_JOB_MINUTES", "0.002")
        [collected] = collector.collect(calls(hosted, ALL))
    assert collected.timed_out


def test_a_dispatch_whose_answer_is_lost_is_not_sent_twice(hosted):
    def answer_badly(request, match):
        hosted.service._dispatch(request, match)
        return BAD_GATEWAY

    hosted.publish()
    hosted.forge.proxy.route("POST", "/workflows/([^/]+)/dispatches", answer_badly)
    assert ids(collect(hosted, ALL)[0]) == list(ALL)
    assert len(hosted.runs) == 1


def test_refusals_name_the_fix(hosted):
    hosted.publish()
    hosted.forge.proxy.fail("POST", "/dispatches", NO_PERMISSION)
    with pytest.raises(EcdysisError, match="actions: write"):
        collect(hosted, ALL)
    hosted.harness.commit({".github/workflows/ecdysis-job.yml": None})
    hosted.forge.git("push", "origin", "main", cwd=hosted.harness.path)
    with pytest.raises(EcdysisError, match=r"ecdysis-job\.yml.*init --github"):
        collect(hosted, ALL)
