"""What to expect of each task on the base, for choosing what to run. No merge rests on it."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ecdysis_bot.gate.contest import Floats, Mask, Side, differ


@dataclass(frozen=True)
class Expectation:
    runs: Side
    failing: Mask
    """The tasks with room to improve, among those that models may see."""

    def plus(self, runs: Side) -> "Expectation":
        return replace(self, runs=self.runs + runs)

    @cached_property
    def variance(self) -> float:
        """Of one run, on the tasks that are not simply passed every time."""
        unsure = self.failing | (self.runs.scatter > 0)
        return float(self.runs.scatter.sum() / max(1, (self.runs.count[unsure] - 1).sum()))

    @cached_property
    def mean(self) -> Floats:
        """Pulled toward the suite's mean as far as noise explains the spread, since a failure may be bad luck."""
        runs = self.runs
        if not self.variance:
            return runs.mean
        between = max(runs.mean.var() - self.variance * (1 / runs.count).mean(), self.variance / 6)
        weight = self.variance / between
        return np.asarray((runs.count * runs.mean + weight * runs.score) / (runs.count + weight))

    def lift(self, runs: Side) -> Floats:
        """0 for a task that was not run."""
        return np.where((runs.count > 0) & differ(runs.mean, self.mean), runs.mean - self.mean, 0)

    def moved(self, runs: Side, sign: int) -> Mask:
        """The tasks that rose, or with a negative sign fell, by more than a run's usual scatter."""
        return np.asarray(sign * self.lift(runs) > self.variance**0.5)

    def z_score(self, runs: Side, tasks: Mask) -> float:
        count = runs.count * tasks
        lift = float(self.lift(runs) @ count)
        variance = self.variance * float(count @ (1 + count / (self.runs.count + 1)))
        return lift / math.sqrt(variance) if variance else math.copysign(math.inf, lift) if lift else 0
