"""Whether protected tasks got worse. Each is tested by itself, on repeats that tell a break from a flake."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ecdysis_bot.gate.contest import Mask, Side, differ
from ecdysis_bot.gate.plan import Plan

QUICK = 3
"""A task that gets the best reward so many times is not looked at further."""
LOOKS = ((6, 0.5), (12, 0.2), (24, 0))
"""The runs on each side, and the p-value above which a task is then cleared."""
SHUFFLES = 20_000


@dataclass(frozen=True)
class Breaks:
    tasks: Mask
    by_fix: dict[str, Mask] = field(default_factory=dict)


def protected_breaks(
    base: str, candidate: str, protected: Mask, best: float, confidence: float, fixes: Sequence[str] = ()
) -> Plan[Breaks]:
    """`best` is the highest reward known. With `fixes`, also which of them break which tasks."""
    new = (yield {candidate: QUICK * protected})[candidate]
    suspects = protected & np.array([min(rewards, default=best) < best for rewards in new.rewards])
    level = (1 - confidence) / len(LOOKS) / max(1, suspects.sum())
    old, broken = Side([[] for _ in protected], new.lost * 0, protected & False), protected & False
    for runs, cleared_above in LOOKS:
        if not suspects.any():
            break
        results = yield {base: old.short_of(runs) * suspects, candidate: new.short_of(runs) * suspects}
        old, new = old + results[base], new + results[candidate]
        p = np.array([_p_value(old.rewards[i], new.rewards[i]) if each else 1 for i, each in enumerate(suspects)])
        broken |= suspects & ((p <= level) | (new.closed & (new.mean < old.mean)))
        suspects &= ~broken & (p <= cleared_above)
    if not broken.any() or len(fixes) < 2:
        return Breaks(broken, dict.fromkeys(fixes if broken.any() else (), broken))
    alone = yield dict.fromkeys(fixes, QUICK * broken)
    fell = {fix: broken & (side.mean < (old.mean + new.mean) / 2) for fix, side in alone.items()}
    return Breaks(broken, {fix: tasks for fix, tasks in fell.items() if tasks.any()})


def _p_value(base: Sequence[float], candidate: Sequence[float]) -> float:
    """Of a one-sided permutation test: how often shuffled runs leave the candidate so little."""
    runs = np.array([*candidate, *base])
    shuffled = np.random.default_rng(0).permuted(np.tile(runs, (SHUFFLES, 1)), axis=1)
    totals, own = shuffled[:, : len(candidate)].sum(1), np.full(SHUFFLES, sum(candidate))
    return float((1 + ((totals < own) | ~differ(totals, own)).sum()) / (1 + SHUFFLES))
