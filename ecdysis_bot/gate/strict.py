"""The paper's rule: full passes on both sides, and any higher mean wins."""

from statistics import NormalDist

from ecdysis_bot.gate.contest import Contest, Decision, Floats, Request, is_higher
from ecdysis_bot.gate.verdict import Interval


def strict(contest: Contest) -> Request | Decision:
    if contest.owed.rollouts:
        return contest.owed
    gain = interval_of_mean(contest.candidate.mean - contest.base.mean)
    if contest.leads:
        return Decision("better", "The candidate scored better. The strict rule does not test for noise.", gain)
    return Decision("rejected", why_not_ahead(contest), gain)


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
