"""Whether a small gain could be paid for by large losses too rare to have shown yet.

The paired test cannot tell. Such losses are counted in whole rewards, and their number is bounded as a Poisson count.
"""

import math
from statistics import NormalDist

import numpy as np

from ecdysis_bot.gate.contest import Contest

ENOUGH_RUNS = 300
"""A loss in one run of a hundred shows in this many 19 times in 20. No more are spent on looking for rarer ones."""
_LARGE = 0.25
"""One loss of half the range, squared."""


def outweighs_rare_losses(contest: Contest, level: float) -> bool:
    gain, losses = _in_whole_rewards(contest)
    return gain >= _unseen(losses, level) or (contest.candidate.count.sum() >= ENOUGH_RUNS and losses < _LARGE)


def passes_to_outweigh(contest: Contest, level: float) -> int:
    """How many more passes of the candidate it takes, if they go as those so far."""
    (gain, losses), count = _in_whole_rewards(contest), contest.candidate.count
    if gain <= 0 or losses >= _LARGE:
        return 0
    wanted = min(count.mean() * _unseen(_LARGE, level) / gain, ENOUGH_RUNS / len(count))
    return max(0, math.ceil(wanted - count.mean()))


def _in_whole_rewards(contest: Contest) -> tuple[float, float]:
    """The gain over all of the candidate's runs, and the sum of the tasks' squared losses."""
    best = max(contest.base.values.max(), contest.candidate.values.max())
    totals = contest.differences * contest.candidate.count / (best - contest.worst)
    return float(totals.sum()), float((np.minimum(totals, 0) ** 2).sum())


def _unseen(losses: float, level: float) -> float:
    """How far the expected count can lie above the one that was seen, by Gehrels' approximation."""
    z = NormalDist().inv_cdf(1 - level)
    return z * math.sqrt(losses + 1) + (z**2 + 2) / 3
