"""The default rule: buy the most telling rollouts until the gain is plain, or not worth more of them."""

import numpy as np

from ecdysis_bot.gate.belief import Belief
from ecdysis_bot.gate.contest import Contest, Decision, Request
from ecdysis_bot.gate.experience import Experience
from ecdysis_bot.gate.next_step import LAST_STEPS, NextStep
from ecdysis_bot.gate.spread import LARGE_SUITE
from ecdysis_bot.gate.steady import steady
from ecdysis_bot.gate.strict import why_not_ahead

ODDS_OVER_HARM = 3
"""How much likelier than a loss a gain must be, for a merge."""
ODDS_OVER_NO_OP = 2
EARLY_DOUBT = 4
"""Raises the odds over a no-op while the model of the noise rests on few trials."""
UNLIKELY = 0.3
"""Under this chance a candidate is rejected, and not just unproven."""
PRIZE = 0.035
"""What any true gain is worth on top of its size, since it took a review and an edit to find."""
PRICE = 0.026
"""The least promise for which a candidate gets another step."""


def confident(contest: Contest, experience: Experience) -> Request | Decision:
    owed = contest.owed
    if contest.thorough and owed.rollouts and contest.steps_left:
        return owed
    repeats = experience.repeats_with(contest)
    if not repeats.scatter and not contest.held_against.any():
        return steady(contest, repeats.count, experience.echoes)

    belief = experience.belief(contest)
    # On a large suite a further check costs little beside the pass, so more is asked for.
    care = max(1, len(contest.targets) ** 0.5 / 4)
    odds_over_no_op = max(ODDS_OVER_NO_OP, care) * (1 + EARLY_DOUBT * experience.newness)
    bar = odds_over_no_op * belief.chance_of_no_change + ODDS_OVER_HARM * belief.chance_of_harm
    convincing = belief.chance > bar
    if contest.steps_left and not (contest.leads and belief.chance > care * bar):
        step = NextStep(contest, belief)
        must_go_on = not contest.candidate.count.any() or (convincing and owed.rollouts)
        if (must_go_on or _worth_it(contest, belief, step, experience)) and (runs := step.request(convincing)).rollouts:
            return runs
    return _decide(contest, belief, convincing)


def _worth_it(contest: Contest, belief: Belief, step: NextStep, experience: Experience) -> bool:
    # The whole pass cannot wait any longer. A large suite has had hundreds of runs in which to show a gain.
    least_chance = UNLIKELY if len(contest.targets) <= LARGE_SUITE else 1 - UNLIKELY
    if contest.owed.rollouts and contest.steps_left <= LAST_STEPS and belief.chance < least_chance:
        return False
    # What may still be won, times how much a pass of runs like the next ones would tell.
    promise = (belief.upside + PRIZE * belief.chance) * np.sqrt(len(contest.targets) * step.worth_of_a_run)
    # Giving up pays if the next candidate is cheap to try. A lone round or `compare` has none waiting.
    return bool(promise >= PRICE / (1 + experience.newness) / (3 if contest.thorough else 1))


def _decide(contest: Contest, belief: Belief, convincing: bool) -> Decision:
    odds = f"The chance that it is truly better is about {min(max(belief.chance, 0.01), 0.99):.0%}."
    figures = None if contest.owed.rollouts else belief.interval(contest), belief.changed
    if contest.leads and convincing:
        return Decision("better", f"The candidate scored better, and noise is an unlikely cause. {odds}", *figures)
    if belief.chance >= UNLIKELY:
        return Decision("inconclusive", f"The trials could not tell a gain from noise. {odds}", *figures)
    if contest.owed.rollouts:
        return Decision("rejected", f"The candidate showed no gain where one was most likely. {odds}", *figures)
    if contest.leads:
        return Decision("rejected", f"The candidate's lead is no more than noise. {odds}", *figures)
    return Decision("rejected", why_not_ahead(contest), *figures)
