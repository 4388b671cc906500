"""How a rule asks for runs. It is a generator: it yields what to run in one step, and is sent the results."""

from collections.abc import Generator, Sequence
from typing import TypeVar

import numpy as np

from ecdysis_bot.gate.contest import Counts, Floats, Mask, Side

T = TypeVar("T")
Runs = dict[str, Counts | Mask]
"""For each commit, how many times to run each task."""
Plan = Generator[Runs, dict[str, Side], T]


def side_by_side(plans: Sequence[Plan[T]]) -> Plan[list[T]]:
    """All of the plans in the same steps. A run that several ask for is shared."""
    ended: dict[int, T] = {}
    results: dict[str, Side] | None = None
    while True:
        runs: Runs = {}
        for index, plan in enumerate(plans):
            if index in ended:
                continue
            try:
                for commit, counts in (next(plan) if results is None else plan.send(results)).items():
                    runs[commit] = np.maximum(runs.get(commit, 0), counts)
            except StopIteration as end:
                ended[index] = end.value
        if not runs:
            return [ended[index] for index in range(len(plans))]
        results = yield runs


def lowest(values: Floats | Counts, among: Mask, count: int) -> Mask:
    """Suites are often sorted by topic, so ties go by a fixed shuffle and not by position."""
    order = np.lexsort((np.random.default_rng(0).random(len(values)), values, ~among))
    chosen = np.zeros(len(values), bool)
    chosen[order[:count]] = True
    return chosen & among
