"""Running a harness as it is, with no adaptation."""

import time
from collections.abc import Iterator, Sequence
from secrets import randbelow
from statistics import fmean

from ecdysis_bot.common.errors import EcdysisError
from ecdysis_bot.evaluation.collectors.protocol import Call, Collector
from ecdysis_bot.gate.verdict import Split
from ecdysis_bot.results.trajectory import Trajectory

FRUITLESS_CALLS = 5
"""So many calls in a row without a result are a broken collector, not failed tasks."""


def run_tasks(
    collector: Collector,
    commit: str,
    tasks: Sequence[str] | None,
    *,
    known: Sequence[str] = (),
    one_by_one: bool = False,
) -> Iterator[Trajectory]:
    """One run of each task. A task that takes the collector down gets an error, and the rest are still run.

    `tasks` is None for all, of which `known` are expected.
    """
    runs: dict[str, Trajectory] = {}
    fruitless = 0
    if tasks is None:
        runs, problem = _one_call(collector, commit, None)
        if problem and not known:
            yield from runs.values()
            raise EcdysisError(problem)
        tasks = list(dict.fromkeys([*runs, *known]))
    elif len(tasks) > 1 and not one_by_one:
        runs, _ = _one_call(collector, commit, tuple(tasks))
    for task in tasks:
        problem = ""
        if task not in runs:
            more, problem = _one_call(collector, commit, (task,))
            runs, fruitless = more | runs, 0 if runs or more else fruitless + 1
            if fruitless == min(FRUITLESS_CALLS, len(tasks)) and problem:
                raise EcdysisError(problem)
        yield runs.get(task) or Trajectory(
            task_id=task, reward=None, error=problem or "The collector has no such task."
        )


def scores(collector: Collector, first: str, final: str, tasks: Sequence[str], trials: int, sign: int) -> Split:
    """Two harnesses on the tasks that the first one scores. What only the final one cannot score counts as failed."""
    means = {commit: _task_means(collector, commit, tasks, trials) for commit in dict.fromkeys([first, final])}
    if not means[first]:
        raise EcdysisError("The collector scored none of them. Check the ids in [tasks] test.")
    worst = min(0, *means[first].values(), *means[final].values(), key=lambda reward: sign * reward)
    after = fmean(means[final].get(task, worst) for task in means[first])
    return Split(tasks=len(means[first]), base=fmean(means[first].values()), candidate=after)


def _task_means(collector: Collector, commit: str, tasks: Sequence[str], trials: int) -> dict[str, float]:
    rewards: dict[str, list[float]] = {}
    for _ in range(trials):
        for run in run_tasks(collector, commit, tasks):
            if run.reward is not None:
                rewards.setdefault(run.task_id, []).append(run.reward)
    return {task: fmean(values) for task, values in rewards.items()}


def _one_call(collector: Collector, commit: str, tasks: tuple[str, ...] | None) -> tuple[dict[str, Trajectory], str]:
    started = time.monotonic()
    (collected,) = collector.collect([Call(commit=commit, tasks=tasks, seed=randbelow(2**31))])
    # Results that report no time get an even share of the call's.
    share = round((time.monotonic() - started) / max(1, len(collected.trajectories)), 3)
    runs: dict[str, Trajectory] = {}
    for run in collected.trajectories:
        runs.setdefault(run.task_id, run if run.seconds is not None else run.replace(seconds=share))
    return runs, collected.problem
