"""What the trials say about a candidate's true gain: every story, weighted by how well it explains them.

This posterior depends on the rewards alone. It does not matter why a task was picked or when the gate stopped.
"""

from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist

import numpy as np

from ecdysis_bot.gate.contest import Contest, Floats, Mask
from ecdysis_bot.gate.moves import STEP, landings
from ecdysis_bot.gate.noise import LEVELS, Scale, blurred, shares
from ecdysis_bot.gate.spread import correction, spread_of_levels
from ecdysis_bot.gate.stories import STORIES, Styles, prior
from ecdysis_bot.gate.verdict import Interval

_LEVEL = np.broadcast_to(LEVELS[:, None], STEP.shape)
_TERMS = np.array([np.ones_like(STEP), STEP == 0, STEP, STEP**2, _LEVEL, _LEVEL**2, _LEVEL * STEP])
"""The quantities whose expected values are needed, each by level before and level after."""
_Z = NormalDist().inv_cdf(0.95)
_NORMAL = np.array([NormalDist().inv_cdf((index + 0.5) / 60) for index in range(60)])


@dataclass(frozen=True)
class Hints:
    """What other harnesses' trials say about each task's level on this one. Tasks by levels."""

    weights: Floats
    inherited: bool = False
    """From the base that this harness replaced. Such hints already allow for how the suite's tasks are spread."""


class Belief:
    def __init__(self, contest: Contest, scale: Scale, hints: Hints | None, styles: Styles) -> None:
        self.scale, self._targets = scale, contest.targets
        self._hints = hints or Hints(np.ones((len(contest.targets), len(LEVELS))))
        base, expected = scale.likelihood(contest.base.mean, contest.base.count.astype(float)), self._hints.weights
        self._after = scale.likelihood(contest.wary_mean, contest.candidate.count + contest.held_against)
        rough_landings = landings(shares(np.ones_like(LEVELS)), scale.dispersion)
        if self._hints.inherited:
            spread = shares(base * expected).mean(0)
        else:
            spread = spread_of_levels(base * expected, self._after, rough_landings)
            expected = shares(expected * spread)
        self._before = base * expected * correction(expected, base, self._after, rough_landings)
        self._landings = landings(spread, scale.dispersion)

        # Sum each term over both levels for every move and task, then mix the moves as each story does.
        by_move = np.einsum("xmtl,tl->xmt", self._before @ (_TERMS[:, None] * self._landings), self._after)
        by_story = STORIES.reshape(len(STORIES), -1) @ np.hstack([by_move * ~self._targets, by_move * self._targets])
        self._fit = by_story[0]
        by_story[1:] /= self._fit
        self._stays, self._step, self._step2, level, level2, self._cross = by_story[1:]
        fit = np.log(self._fit).sum(1)
        self.stories = shares(prior(styles, bool(self._targets.any())) * np.exp(fit - fit.max()))
        self._story_gains = self._step.mean(1)
        self._story_variances = (self._step2 - self._step**2).mean(1) / len(self._targets)

        # By side: each task's level in each story, and its expected level and squared level over all stories.
        self._levels = np.array([level, level + self._step])
        self._means = self.stories @ self._levels
        self._squares = self.stories @ np.array([level2, level2 + 2 * self._cross + self._step2])

    @cached_property
    def _gains(self) -> tuple[Floats, Floats]:
        """Stories by outcomes: possible gains, and their chances within the story.

        The last outcome is that no task moved. Apart from it, a story's gain is close to normal.
        """
        moved = (1 - self._stays.prod(1)).clip(1e-12, 1)[:, None]
        mean = self._story_gains[:, None] / moved
        square = (self._story_variances + self._story_gains**2)[:, None] / moved
        gains = (mean + np.sqrt((square - mean**2).clip(0)) * _NORMAL) * (moved > 1e-9)
        chances = np.broadcast_to(moved / len(_NORMAL), gains.shape)
        return np.hstack([gains, np.zeros_like(moved)]), np.hstack([chances, 1 - moved])

    @cached_property
    def _story_chances(self) -> Floats:
        gains, chances = self._gains
        return np.asarray((chances * (gains > 0)).sum(1))

    @cached_property
    def _story_upsides(self) -> Floats:
        gains, chances = self._gains
        return np.asarray((chances * gains.clip(0)).sum(1))

    @property
    def chance(self) -> float:
        """That the candidate is truly better."""
        return float(self.stories @ self._story_chances)

    @property
    def upside(self) -> float:
        """The gain to expect if the truth could be had for nothing, as a share of the scale."""
        return float(self.stories @ self._story_upsides)

    @property
    def chance_of_no_change(self) -> float:
        return float(self.stories @ self._gains[1][:, -1])

    @property
    def chance_of_harm(self) -> float:
        return max(0, 1 - self.chance - self.chance_of_no_change)

    def interval(self, contest: Contest) -> Interval:
        """The stories expect small changes, so the end away from 0 also allows for the scores taken at face value."""
        gains, chances = self._gains
        weights = self.stories[:, None] * chances
        low, high = np.quantile(gains, [0.05, 0.95], weights=weights, method="inverted_cdf") * self.scale.span
        counts = np.array([contest.base.count, contest.candidate.count])
        variance = self.scale.dispersion * self._means * (1 - self._means) / counts
        margin = _Z * self.scale.span * variance.sum() ** 0.5 / len(self._targets)
        lead = contest.candidate.score - contest.base.score
        if lead > 0:
            return Interval(low=low, high=max(high, lead + margin))
        return Interval(low=min(low, lead - margin), high=high)

    @property
    def changed(self) -> Mask:
        """The tasks that more likely moved than not."""
        return np.asarray(self.stories @ self._stays < 0.5)

    @property
    def means(self) -> Floats:
        """Sides by tasks: the true mean rewards to expect."""
        return np.asarray(self.scale.low + self.scale.span * self._means)

    def worth(self, repeats: int) -> Floats:
        """Repeats by sides by tasks: how much each further run would tell about whether the candidate is better.

        It is the squared distance between what the run should give if so and if not, in units of its own variance.
        """
        stories, chance, levels, step = self.stories, self.chance, self._levels, self._step
        # A run tells which story is true. It also tells its own task's step, which matters if the gain is near 0.
        between = (stories * (self._story_chances - chance)) @ levels
        slopes = (self._story_upsides - self._story_chances * self._story_gains) / (self._story_variances + 1e-12)
        within = (stories * slopes) @ (np.array([self._cross, self._cross + self._step2]) - levels * step)
        distance = (between + within / len(self._targets)) / max(chance * (1 - chance), 1e-5)

        doubt, noise = (self._squares - self._means**2).clip(0), self.scale.dispersion * (self._means - self._squares)
        runs = np.arange(repeats + 1)[:, None, None]
        return np.asarray(np.diff(distance**2 * runs / (noise + runs * doubt), axis=0))

    def hints(self) -> tuple[Hints, Hints]:
        """For the base and for the candidate: what all trials but its own say about each task's level."""
        others = self.stories[:, None] / self._fit
        moves = np.where(self._targets, STORIES[:, 1].T @ others, STORIES[:, 0].T @ others)[:, :, None]
        base = self._hints.weights * (moves * (self._after @ self._landings.transpose(0, 2, 1))).sum(0)
        candidate = (moves * (self._before @ self._landings)).sum(0)
        # Room for the move of a few tasks that went unseen. More would make every unlucky task look weak.
        doubt = min(0.05, 2.5 / len(candidate))
        return Hints(blurred(base, 0.002), self._hints.inherited), Hints(blurred(candidate, doubt), inherited=True)
