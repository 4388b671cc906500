"""The rules that turn batches into one side's trials."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from ecdysis_bot.evaluation.costs import Weight
from ecdysis_bot.gate.contest import Side, worst_reward
from ecdysis_bot.record.batch import Batch

ATTEMPTS = 3
"""A task that comes back unscored this many times in a row is given up."""


def pool(batches: Iterable[Batch], tasks: Sequence[str], weights: Sequence[Weight] = ()) -> Side:
    """Rewards for tasks outside `tasks` are ignored."""
    place = {task: index for index, task in enumerate(tasks)}
    rewards: list[list[float]] = [[] for _ in tasks]
    lost, misses = [0.0] * len(tasks), [0] * len(tasks)
    for batch in batches:
        scored = set()
        for row, (task, reward) in enumerate(batch.rewards):
            if task not in place:
                continue
            if reward is None:
                lost[place[task]] += 1
            else:
                rewards[place[task]].append(
                    reward - sum(weight.of(batch, row) for weight in weights) if weights else reward
                )
                misses[place[task]] = 0
                scored.add(task)
        asked = tasks if batch.asked is None else batch.asked
        returned, skipped = {task for task, _ in batch.rewards}, set(batch.skipped)
        for task in (place.keys() & asked) - scored:
            if task not in returned:
                # A call that left nothing is one mishap, however many tasks it had.
                lost[place[task]] += 1 if returned else 1 / len(asked)
            misses[place[task]] += ATTEMPTS if batch.timed_out or task in skipped else 1
    return Side(rewards, np.array(lost), np.array(misses) >= ATTEMPTS)


def with_forfeits(candidate: Side, base: Side) -> Side:
    """The candidate, with the worst reward for each task that it was given and cannot score."""
    forfeits = candidate.closed & (candidate.count == 0)
    if not forfeits.any():
        return candidate
    worst = worst_reward(base, candidate)
    rewards = [[worst] if forfeit else own for own, forfeit in zip(candidate.rewards, forfeits, strict=True)]
    return replace(candidate, rewards=rewards, lost=candidate.lost * ~forfeits)


def with_gaps_filled(base: Side, known: Side) -> Side:
    """New runs of the base, with its earlier mean for each task that it could not score this time."""
    gaps = base.closed & (base.count == 0)
    return replace(
        base, rewards=[[mean] if gap else own for own, gap, mean in zip(base.rewards, gaps, known.mean, strict=True)]
    )
