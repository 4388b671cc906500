"""Which of the base's runs the models get to read."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from ecdysis_bot.common.pass_mark import PassMark
from ecdysis_bot.evaluation.runner import CollectorBehavior, Runner, reward_of
from ecdysis_bot.evaluation.score_rules import pool
from ecdysis_bot.evaluation.store import StoredCall
from ecdysis_bot.evaluation.suite import Suite, before_gate
from ecdysis_bot.gate.contest import Side
from ecdysis_bot.record.batch import Label
from ecdysis_bot.results.trajectory import Trajectory

OFTEN = 0.3
"""A task that fails less often than this is a poor target: its failure was mostly luck."""


def seen_runs(runner: Runner, suite: Suite) -> tuple[Trajectory, ...]:
    """No hidden or test task, and the same again after a kill. Failing tasks that have no trace are run again."""
    seen, mark = [task for task in suite.tasks if task not in suite.hidden], suite.pass_mark

    def look() -> tuple[set[str], defaultdict[str, list[Trajectory]]]:
        calls = before_gate(runner, suite)
        side = pool((call.batch for call in calls), seen)
        return failing_tasks(side, seen, mark) if seen else set(), runs_by_task(calls)

    failing, runs = look()
    if (untraced := np.array([task in failing and not runs[task] for task in suite.tasks])).any():
        batches = [call.batch for call in runner.calls(suite.round_id, suite.base)]
        behavior, label = (
            CollectorBehavior.seen_in(batches, suite.listed),
            Label(suite.round_id, "traces", step=len(batches)),
        )
        planned = behavior.plan(suite.base, label, suite.tasks, untraced.astype(int))
        runner.run("Running the failing tasks again for their traces", planned, behavior)
        failing, runs = look()
    return tuple(run for task in seen for run in _choose(runs[task], task in failing, mark))


def failing_tasks(side: Side, tasks: Sequence[str], mark: PassMark) -> set[str]:
    """Those that fail often, or all that ever fail if there are none."""
    shares = {
        task: sum(mark.fails(mark.sign * reward) for reward in rewards) / len(rewards)
        for task, rewards in zip(tasks, side.rewards, strict=True)
    }
    return {task for task in tasks if shares[task] >= OFTEN} or {task for task in tasks if shares[task]}


def runs_by_task(calls: Iterable[StoredCall]) -> defaultdict[str, list[Trajectory]]:
    runs = defaultdict(list)
    for call in calls:
        for trajectory in call.trajectories:
            if reward_of(trajectory) is not None:
                runs[trajectory.task_id].append(trajectory)
    return runs


def _choose(runs: Sequence[Trajectory], failing: bool, mark: PassMark) -> list[Trajectory]:
    """One failing and one passing run at most, so that a task weighs no more for having been run again."""
    failed = [run for run in runs if mark.fails(run.reward or 0)]
    passed = [run for run in runs if not mark.fails(run.reward or 0)]
    return failed[: int(failing)] + passed[:1]
