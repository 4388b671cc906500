"""The dollars and seconds that results report, and their part in the score."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Literal, Self

from ecdysis_bot.common.errors import UsageError
from ecdysis_bot.config import GateConfig
from ecdysis_bot.gate.verdict import BothSides
from ecdysis_bot.record.batch import Batch

Measure = Literal["costs", "seconds"]


def by_task(batches: Iterable[Batch], tasks: Collection[str], measure: Measure) -> dict[str, float]:
    """The mean, for those of the tasks that report it."""
    values, wanted = defaultdict(list), set(tasks)
    for batch in batches:
        for (task, _), value in zip(batch.rewards, getattr(batch, measure), strict=False):
            if value is not None and task in wanted:
                values[task].append(value)
    return {task: fmean(own) for task, own in values.items()}


def per_task(
    base: Iterable[Batch], candidate: Iterable[Batch], tasks: Collection[str], measure: Measure
) -> BothSides | None:
    """Over the tasks for which both sides report it."""
    old, new = by_task(base, tasks, measure), by_task(candidate, tasks, measure)
    if not (shared := [task for task in old if task in new]):
        return None
    return BothSides(base=fmean(old[task] for task in shared), candidate=fmean(new[task] for task in shared))


def cost_objection(cost: BothSides | None, most: float) -> str:
    """A base that costs nothing was most likely served from a cache."""
    if not (cost and 0 < cost.base * most < cost.candidate * (1 - 1e-9)):
        return ""
    ratio = cost.candidate / cost.base
    return f"The candidate's cost per task is {ratio:.3g} times the base's, and `max_cost_ratio` is {most:g}."


@dataclass(frozen=True)
class Weight:
    measure: Measure
    factor: float
    usual: float
    """The base's mean. It stands in where a run reports nothing, so that silence gains nothing."""

    @classmethod
    def all_of(cls, gate: GateConfig, base: Sequence[Batch], tasks: Collection[str]) -> tuple[Self, ...]:
        weights = []
        settings: dict[Measure, tuple[str, float]] = {
            "costs": ("cost", gate.cost_weight),
            "seconds": ("seconds", gate.seconds_weight),
        }
        for measure, (key, factor) in settings.items():
            if not factor:
                continue
            if not (known := by_task(base, tasks, measure)):
                raise UsageError(
                    f"[gate] {key}_weight is set, but no result has `{key}`. Report it, or remove the key."
                )
            weights.append(cls(measure, factor, fmean(known.values())))
        return tuple(weights)

    def of(self, batch: Batch, row: int) -> float:
        values = getattr(batch, self.measure)
        value = values[row] if values else None
        return self.factor * (self.usual if value is None else float(value))
