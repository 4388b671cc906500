"""The rule for a gain in too few tasks for the paired test: nothing fell, and every repeat agrees."""

import math
from collections.abc import Callable

import numpy as np

from ecdysis_bot.gate.contest import Contest, Counts, differ
from ecdysis_bot.gate.plan import Plan, Runs


def is_clean(contest: Contest) -> bool:
    flaky = contest.base.scatter.any() or contest.candidate.scatter.any() or contest.held_against.any()
    return not flaky and contest.leads and bool((contest.differences >= 0).all())


def stays_clean(
    candidate: str, placebo: Callable[[int], str], contest: Contest, confidence: float, repeats: int
) -> Plan[bool]:
    """`placebo(n)` is the base with an edit that means nothing, a different one for each n.

    Behind a cache, or at temperature 0, any edit draws the outcomes anew. A placebo then moves some tasks too.
    """
    rose, everything = contest.differences > 0, np.ones_like(contest.base.count)
    # Losses that cancel the gain would show in one of so many passes, but for half of the allowed error.
    values = np.concatenate([contest.base.values, contest.candidate.values])
    gain_in_tasks = max(1, float(contest.differences.sum() / np.ptp(values)))
    passes = math.ceil(math.log(2 / (1 - confidence)) / gain_in_tasks)
    # Chance leaves the base and n placebos alike, and raises k tasks, at most once in e (n + 1)^k times.
    placebos = max(1, math.ceil((math.e * (1 - confidence)) ** (-1 / rose.sum())) - 1)
    cheap: Runs = {placebo(number): rose for number in range(1, repeats + 1)} | {candidate: repeats * rose}
    whole: Runs = {placebo(repeats + number): everything for number in range(1, placebos + 1)}
    whole[candidate] = _short_of(passes, contest.candidate.count)
    for runs in (cheap, whole):
        for commit, side in (yield runs).items():
            before = contest.candidate if commit == candidate else contest.base
            if side.closed.any() or side.scatter.any() or (differ(side.mean, before.mean) & (side.count > 0)).any():
                return False
    return True


def _short_of(passes: int, count: Counts) -> Counts:
    return np.maximum(passes - count, 0)
