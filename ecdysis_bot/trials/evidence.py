"""Which of the base's runs the models get to read."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from ecdysis_bot.gate.contest import Side
from ecdysis_bot.results.pass_mark import PassMark
from ecdysis_bot.results.trajectory import Trajectory
from ecdysis_bot.trials.ledger import Entry
from ecdysis_bot.trials.runner import reward_of

OFTEN = 0.3
"""A task that fails less often than this is a poor target: its failure was mostly luck."""


def failing_tasks(side: Side, tasks: Sequence[str], mark: PassMark) -> set[str]:
    """Those that fail often, or all that ever fail if there are none."""
    shares = {
        task: sum(mark.fails(mark.sign * reward) for reward in rewards) / len(rewards)
        for task, rewards in zip(tasks, side.rewards, strict=True)
    }
    return {task for task in tasks if shares[task] >= OFTEN} or {task for task in tasks if shares[task]}


def runs_by_task(entries: Iterable[Entry]) -> defaultdict[str, list[Trajectory]]:
    runs = defaultdict(list)
    for entry in entries:
        for trajectory in entry.trajectories:
            if reward_of(trajectory) is not None:
                runs[trajectory.task_id].append(trajectory)
    return runs


def choose(runs: Sequence[Trajectory], failing: bool, mark: PassMark) -> list[Trajectory]:
    """One failing and one passing run at most, so that a task weighs no more for having been run again."""
    failed = [run for run in runs if mark.fails(run.reward or 0)]
    passed = [run for run in runs if not mark.fails(run.reward or 0)]
    return failed[: int(failing)] + passed[:1]
