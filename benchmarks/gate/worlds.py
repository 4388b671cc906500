"""Simulated suites, and the simulated proposer that every policy shares.

A harness is a set of defects. Each defect scales down the true mean reward of some tasks.
"""

import csv
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Literal

import numpy as np

from ecdysis_bot.gate.contest import Floats

Harness = frozenset[int]

EDITS = {(True, False): 0.30, (True, True): 0.10, (False, False): 0.35, (False, True): 0.25}
"""The chance that an edit (removes the defect it aims at, adds a new one)."""
FEW_TASKS_EACH = (0.18, 0.14, 0.12, 0.10, 0.08, 0.06)
MANY_TASKS_EACH = (0.40, 0.30, 0.25, 0.20, 0.15, 0.10)


@dataclass(frozen=True)
class Shape:
    shares: tuple[float, ...] = FEW_TASKS_EACH
    """The share of tasks that each defect hits."""
    left: float = 0.15
    """What a defect leaves of a task's mean reward."""
    fix_leaves: float = 0
    """A fixed defect stays on, with its factors raised to this power."""
    named: float = 0.8
    """The share of a defect's failing tasks that a spec names."""
    alike: float | None = None
    """If set, every task's mean reward without defects."""
    deterministic: bool = False
    names_at_random: bool = False
    fractional: bool = False
    graded: bool = False
    """A judge's marks: close to the task's true mean, and never full."""
    cached: bool = False
    """Every repeat of a harness agrees, and any edit draws all outcomes anew."""
    side_effect: Literal["sharp", "diffuse"] | None = None
    """Half of the fixes are paid for in full, by a few tasks or by all."""
    matrices: Path | None = None


def shapes(matrices: Path) -> dict[str, Shape]:
    return {
        "clear": Shape(),
        "subtle": Shape(MANY_TASKS_EACH, left=0.55),
        "misdiagnosed": Shape(names_at_random=True),
        "real rates": Shape(MANY_TASKS_EACH, matrices=matrices),
        "fractional": Shape(MANY_TASKS_EACH, left=0.55, fractional=True),
        "deterministic": Shape(left=0, deterministic=True),
        "partial fixes": Shape(MANY_TASKS_EACH, left=0.2, fix_leaves=0.4, named=0.4),
        "all alike": Shape(left=0.3, alike=0.85),
        "sharp for sharp": Shape(side_effect="sharp"),
        "sharp for diffuse": Shape(side_effect="diffuse"),
        "graded": Shape(MANY_TASKS_EACH, left=0.8, graded=True),
        "reshuffling": Shape(cached=True),
    }


@dataclass
class Log:
    """What a policy did."""

    kept: list[tuple[int, Harness]] = field(default_factory=list)
    """Its answer, and the rollouts spent by then, each time the answer changed."""
    verdicts: list[tuple[float, bool]] = field(default_factory=list)
    """Each candidate's true gain, and whether it was merged."""
    intervals: list[tuple[bool, bool]] = field(default_factory=list)
    """Whether each interval held the true gain, and whether that candidate was merged."""
    traces: list[int] = field(default_factory=list)
    """The failing runs that each proposal was shown."""
    reviews: list[int] = field(default_factory=list)
    """The same for each of our reviews, which holds several proposals."""
    steps: list[int] = field(default_factory=list)
    calls: list[int] = field(default_factory=list)


class World:
    def __init__(self, shape: Shape, size: int, seed: int) -> None:
        self.shape, self.size, self.seed = shape, size, seed
        self.rollouts, self.log = 0, Log()
        self._rng, self._luck = np.random.default_rng([seed, size]).spawn(2)
        self._defects = [self._defect(share, shape.left) for share in shape.shares]
        self._ceiling = self._real_ceiling(shape.matrices) if shape.matrices else self._invented_ceiling()
        self.start = frozenset(range(len(self._defects)))
        self.rates: Callable[[Harness], Floats] = cache(self._rates)

    def gain(self, old: Harness, new: Harness) -> float:
        return float((self.rates(new) - self.rates(old)).mean())

    def run(self, harness: Harness, tasks: Sequence[int]) -> list[float]:
        self.rollouts += len(tasks)
        rates = self.rates(harness)[list(tasks)]
        if self.shape.cached:
            draws = np.random.default_rng([self.seed, *sorted(harness)]).random(self.size)[list(tasks)]
            return list(((draws < rates) * 1.0).tolist())
        if self.shape.graded:
            return list((0.9 * rates + self._luck.uniform(0, 0.09, len(tasks))).round(2).tolist())
        if self.shape.fractional:  # Like a rubric of five checks, so a near miss earns most of the reward.
            return list((self._luck.binomial(5, rates) / 5).tolist())
        return list(((self._luck.random(len(tasks)) < rates) * 1.0).tolist())

    def propose(self, harness: Harness, failing: Sequence[int]) -> tuple[Harness, list[int]]:
        """A candidate, and the tasks that its spec names. The proposer knows only the failing tasks it is shown."""
        rng, shown = self._rng, np.array(failing, int)
        self.log.traces.append(len(shown))
        defects = [defect for defect in sorted(harness) if self._defects[defect].min() < 1]
        hit = np.array([self._defects[defect][shown] < 1 for defect in defects]).reshape(len(defects), len(shown))
        salience = hit.sum(1) ** 2
        aim = rng.choice(len(defects), p=salience / salience.sum()) if salience.any() else None
        named = shown[rng.random(len(shown)) < (0.15 if aim is None else np.where(hit[aim], self.shape.named, 0.15))]
        named = named if len(named) else shown[:3]
        if self.shape.names_at_random:
            named = rng.choice(shown, len(named), replace=False)

        fixes, harms = list(EDITS)[rng.choice(len(EDITS), p=list(EDITS.values()))]
        if fixes and aim is not None:
            before, harness = harness, harness - {defects[aim]}
            if self.shape.side_effect and rng.random() < 0.5:
                harness = self._paid_for(harness, self.gain(before, harness))
            if self.shape.fix_leaves:
                harness = self._with(harness, self._defects[defects[aim]] ** self.shape.fix_leaves)
        if harms:
            harness = self._with(harness, self._defect(rng.uniform(0.05, 0.25), 0 if self.shape.deterministic else 0.4))
        return self.reworded(harness), named.tolist()

    def reworded(self, harness: Harness) -> Harness:
        """The same rates under another text, which matters only behind a cache."""
        return self._with(harness, np.ones(self.size)) if self.shape.cached else harness

    def _paid_for(self, harness: Harness, gain: float) -> Harness:
        """With a new defect that costs just that gain."""
        rates, owed = self.rates(harness), gain * self.size
        if self.shape.side_effect == "diffuse":
            return self._with(harness, np.full(self.size, 1 - owed / rates.sum()))
        factors = np.ones(self.size)
        for task in self._rng.permutation(np.flatnonzero(rates > 0.5)):
            loss = min(owed, 0.85 * rates[task])
            factors[task], owed = 1 - loss / rates[task], owed - loss
        return self._with(harness, factors)

    def _with(self, harness: Harness, defect: Floats) -> Harness:
        self._defects.append(defect)
        return harness | {len(self._defects) - 1}

    def _rates(self, harness: Harness) -> Floats:
        return np.asarray(np.prod([self._ceiling, *(self._defects[defect] for defect in sorted(harness))], axis=0))

    def _defect(self, share: float, left: float) -> Floats:
        factors = np.ones(self.size)
        factors[self._rng.choice(self.size, max(2, round(share * self.size)), replace=False)] = left
        return factors

    def _invented_ceiling(self) -> Floats:
        """Without defects, 55% of the tasks are easy, 35% flaky and 10% out of reach."""
        if self.shape.alike:
            return np.full(self.size, self.shape.alike)
        draw = self._rng.random(self.size)
        if self.shape.deterministic:
            return (draw < 0.9) * 1.0
        return np.select([draw < 0.55, draw < 0.9], [0.97, self._rng.uniform(0.4, 0.9, self.size)], 0.03)

    def _real_ceiling(self, matrices: Path) -> Floats:
        """The first harness gets a real agent's pass rates. Its defects explain 70% of their tasks' failures."""
        agents = real_rates(matrices)
        real = self._rng.choice(agents[self.seed % len(agents)], self.size)
        hits = np.array(self._defects) < 1
        ceiling = np.where(hits.any(0), real + 0.7 * (1 - real), real)
        self._defects = list(np.where(hits, (real / ceiling) ** (1 / hits.sum(0).clip(1)), 1))
        return ceiling


@cache
def real_rates(matrices: Path) -> list[list[float]]:
    """Each agent's pass rate on each task. Four trials cannot show a rate of 0 or 1, so rates are pulled in."""
    rewards: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for path in sorted(matrices.glob("*.csv")):
        for row in csv.DictReader(path.read_text(encoding="utf-8").splitlines()):
            rewards[f"{path.stem} {row['agent']}"][row["task_id"]].append(float(row["reward"]))
    return [[(sum(runs) + 0.2) / (len(runs) + 0.4) for runs in tasks.values()] for tasks in rewards.values()]
