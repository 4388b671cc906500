"""Which runs to buy next on a noisy suite."""

import numpy as np

from ecdysis_bot.gate.belief import Belief
from ecdysis_bot.gate.contest import MAX_STEPS, Contest, Floats, Request
from ecdysis_bot.gate.picking import best

MOST_REPEATS = 3
"""Of one task on one side in one step. Each is a further collector call."""
LEAST_WIDTH = 3
LAST_STEPS = 2
"""Kept for the rest of the suite, and a second look at what that shows."""


class NextStep:
    """Its arrays are repeats by sides by tasks: one entry for each run that the step could hold."""

    def __init__(self, contest: Contest, belief: Belief) -> None:
        self._contest, self._belief = contest, belief
        # Steps widen, so that a doubtful candidate is settled before they run out.
        widening = 1.2 ** (MAX_STEPS - contest.steps_left)
        self._width = max(LEAST_WIDTH, round(0.7 * len(contest.targets) ** 0.5 * widening))
        # Until the collector is known to honour a list of tasks, every call may cost a whole pass.
        self._worth = belief.worth(MOST_REPEATS if contest.whole_passes is False else 1)
        self._worth *= ~np.array([contest.base.closed, contest.candidate.closed])
        # A merge needs the owed runs anyway, so they cost something only if there is none.
        self._value = self._worth.copy()
        self._value[0, 1] /= 1 - 0.95 * belief.chance * (contest.owed.candidate > 0)

    @property
    def worth_of_a_run(self) -> float:
        if self._contest.whole_passes:
            return float(self._worth[0].mean(1).max())
        return float((self._worth * best(self._value, self._width)).sum() / self._width)

    def request(self, convincing: bool) -> Request:
        contest, owed = self._contest, self._contest.owed
        if contest.whole_passes:
            return owed if owed.rollouts else self._best_pass()

        # With nothing owed and nothing left, one run is still asked for, so that the verdict blames the budget.
        width = int(max(min(self._width, contest.rollouts_left - owed.rollouts), not owed.rollouts))
        value = self._unlucky() if convincing and not (owed.rollouts or contest.leads) else self._value
        telling = Request(*best(value, width).sum(0))
        # The owed runs are wasted only if the candidate is no better. Look further while that is the greater waste.
        in_vain = (1 - self._belief.chance) * owed.rollouts
        cover = in_vain <= 1.3 * width or contest.steps_left <= LAST_STEPS or not telling.rollouts
        return telling | owed if cover else telling

    def _unlucky(self) -> Floats:
        """The scores themselves must show the gain: how much one more run should narrow the gap."""
        contest = self._contest
        means = np.array([contest.base.mean, contest.wary_mean])
        counts = np.array([contest.base.count, contest.candidate.count])
        return np.asarray(np.array([[1], [-1]]) * (means - self._belief.means) / (counts + 1) * (self._worth[:1] > 0))

    def _best_pass(self) -> Request:
        runs = np.zeros(self._worth.shape[1:], int)
        runs[self._worth[0].sum(1).argmax()] = 1
        return Request(*runs)
