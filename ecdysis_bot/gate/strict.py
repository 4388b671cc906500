"""The paper's rule: full passes on both sides, and any higher mean wins."""

from statistics import NormalDist

import numpy as np

from ecdysis_bot.gate.contest import Contest, Decision, Floats, Side, is_higher
from ecdysis_bot.gate.drift import is_worse
from ecdysis_bot.gate.plan import Plan, lowest
from ecdysis_bot.gate.verdict import Interval

RECHECKED = 8
"""Of the tasks that seem fixed. An outage behind a third of them shows in this many 24 times in 25."""


def strict(base: str, candidate: str, known: Side, trials: int, tasks_confirmed: bool) -> Plan[Decision]:
    everything = np.ones_like(known.count)
    contest = Contest(known, (yield {candidate: trials * everything})[candidate])
    # Several trials already come from different moments.
    agrees = not contest.leads or (tasks_confirmed and (trials > 1 or (yield from _base_agrees(base, contest))))
    if not agrees:
        anew = Contest((yield {base: everything})[base], contest.candidate)
        if not anew.leads or is_worse(known.mean - anew.base.mean):
            contest = anew
    gain = interval_of_mean(contest.candidate.mean - contest.base.mean)
    if contest.leads:
        return Decision(
            "better", "The candidate scored better. The strict rule does not test for noise.", contest, gain
        )
    return Decision("rejected", why_not_ahead(contest), contest, gain)


def _base_agrees(base: str, contest: Contest) -> Plan[bool]:
    sample = lowest(np.zeros_like(contest.differences), contest.differences > 0, RECHECKED)
    again = (yield {base: sample})[base]
    return bool((again.mean - contest.base.mean < contest.differences / 2)[sample].all())


def why_not_ahead(contest: Contest) -> str:
    base, candidate = contest.base.score, contest.candidate.score
    if is_higher(candidate, base):
        return "The candidate leads only if its unscored runs are left out, and it has more of them than the base."
    if is_higher(base, candidate):
        return "The candidate scored worse than the base."
    return "The candidate tied with the base, and a tie is not a gain."


def interval_of_mean(values: Floats) -> Interval | None:
    """From the spread between tasks, so it holds for any number of trials of each."""
    if len(values) < 2:
        return None
    z = NormalDist().inv_cdf(0.95)
    student = z + (z**3 + z) / (4 * (len(values) - 1))  # The first term of Student's correction for few tasks.
    mean, margin = float(values.mean()), student * float(values.std(ddof=1)) / len(values) ** 0.5
    return Interval(low=mean - margin, high=mean + margin)
