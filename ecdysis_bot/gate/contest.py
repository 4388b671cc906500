"""What goes into the gate and what comes out. Arrays hold one entry per task."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from ecdysis_bot.gate.verdict import Interval

Floats = NDArray[np.float64]
Counts = NDArray[np.int64]
Mask = NDArray[np.bool_]

STEADY_AFTER = 8
ROUNDING = 1e-12
"""Relative differences below this are floating-point error."""


def is_higher(new: float, old: float) -> bool:
    return new > old and not math.isclose(new, old, rel_tol=ROUNDING, abs_tol=ROUNDING)


def differ(one: Floats, other: Floats) -> Mask:
    return np.abs(one - other) > ROUNDING * np.maximum(1, np.abs(other))


@dataclass(frozen=True)
class Side:
    """One harness's trials."""

    rewards: Sequence[Sequence[float]]
    lost: Floats
    """Runs that came back without a score."""
    closed: Mask
    """Tasks that will not be run again, because they keep coming back without a score."""

    @cached_property
    def count(self) -> Counts:
        return np.array([len(rewards) for rewards in self.rewards])

    @cached_property
    def values(self) -> Floats:
        return np.array([reward for rewards in self.rewards for reward in rewards], float)

    @cached_property
    def mean(self) -> Floats:
        """0 for a task that was not run."""
        return np.bincount(self._owner, self.values, len(self.count)) / np.maximum(self.count, 1)

    @cached_property
    def scatter(self) -> Floats:
        """The sum of squared distances from the task's mean: exactly 0 where all trials agree."""
        means = self.mean[self._owner]
        squares = (self.values - means) ** 2 * differ(self.values, means)
        return np.bincount(self._owner, squares, len(self.count)).astype(float)

    @cached_property
    def score(self) -> float:
        return math.fsum(self.mean.tolist()) / len(self.count)

    @cached_property
    def _owner(self) -> Counts:
        return np.repeat(np.arange(len(self.count)), self.count)

    @property
    def is_steady(self) -> bool:
        """Whether enough tasks were repeated, all with the same reward, to take the suite for deterministic."""
        repeats = len(self.values) - np.count_nonzero(self.count)
        return bool(repeats >= min(STEADY_AFTER, len(self.count)) and not self.scatter.any())

    def short_of(self, trials: int) -> Counts:
        return np.maximum(trials - self.count, 0) * ~self.closed

    def __add__(self, other: "Side") -> "Side":
        rewards = [[*own, *more] if more else own for own, more in zip(self.rewards, other.rewards, strict=True)]
        return Side(rewards, self.lost + other.lost, self.closed | other.closed)


@dataclass(frozen=True)
class Contest:
    base: Side
    candidate: Side

    @cached_property
    def worst(self) -> float:
        return worst_reward(self.base, self.candidate)

    @cached_property
    def held_against(self) -> Floats:
        """The candidate's unscored runs that count as failures.

        Running them again would reward a candidate that crashes whenever it is about to fail. So it is excused
        only for the base's own rate of unscored runs, and one more.
        """
        base, candidate = self.base, self.candidate
        rate = base.lost.sum() / (base.lost.sum() + base.count.sum())
        lost = candidate.lost * (candidate.count > 0)
        excess = lost.sum() - 1 - rate * (lost.sum() + candidate.count.sum())
        return lost * (excess / lost.sum() if excess > 0 else 0.0)

    @cached_property
    def candidate_mean(self) -> Floats:
        """The candidate's mean rewards, with `held_against` counted in."""
        # The scored runs were had by trying until one came, so the lost ones take their place.
        weight = (self.held_against / np.maximum(self.candidate.count, 1)).clip(max=1)
        return np.asarray(self.candidate.mean + weight * (self.worst - self.candidate.mean))

    @cached_property
    def differences(self) -> Floats:
        """The candidate's mean reward less the base's, with floating-point error taken out."""
        moved = differ(self.candidate_mean, self.base.mean) & (self.candidate.count > 0)
        return np.where(moved, self.candidate_mean - self.base.mean, 0)

    @property
    def leads(self) -> bool:
        """Whether the candidate has run every task and scores strictly higher. No rule merges without this."""
        return bool(self.candidate.count.all()) and is_higher(float(self.candidate_mean.mean()), self.base.score)


def worst_reward(*sides: Side) -> float:
    """What a task counts as if only the candidate cannot score it: 0, unless failing can cost more."""
    return min(float(side.values.min(initial=0)) for side in sides)


@dataclass(frozen=True)
class Decision:
    outcome: Literal["better", "rejected", "inconclusive"]
    reason: str
    contest: Contest
    """The runs that it rests on."""
    gain: Interval | None = None
