"""What one contest teaches the next: how noisy the suite is, how its gains look, and where each task stands."""

from dataclasses import dataclass, field, replace

import numpy as np

from ecdysis_bot.gate.belief import Belief, Hints
from ecdysis_bot.gate.contest import Contest, Counts, differ
from ecdysis_bot.gate.noise import Repeats, Scale
from ecdysis_bot.gate.stories import FIRST_STYLES, Styles, counted_in


@dataclass(frozen=True)
class Experience:
    """Holds for one base. It leaves out that base's own trials, which each contest brings."""

    amount: float = 0
    """Grows a little with each candidate, and much with each that was likely a gain."""
    repeats: Repeats = field(default_factory=Repeats)
    styles: Styles = FIRST_STYLES
    echoes: Counts | int = 0
    """For each task, the runs on other harnesses that gave just the reward that this one gets."""
    hints: Hints | None = None
    bounds: tuple[float, float] = (0, 1)
    """The range of rewards that `hints` are scaled to."""

    @property
    def newness(self) -> float:
        """1 for an invocation's first candidate, and near 0 after a gain or two."""
        return 1 / (1 + self.amount) ** 2

    def repeats_with(self, contest: Contest) -> Repeats:
        bounds = self._bounds_with(contest)
        return self.repeats.plus(contest.base, *bounds).plus(contest.candidate, *bounds)

    def belief(self, contest: Contest) -> Belief:
        bounds, repeats = self._bounds_with(contest), self.repeats_with(contest)
        scale = Scale.between(*bounds, repeats)
        if zoomed := scale.zoomed(contest.base, contest.candidate, repeats):
            return Belief(contest, zoomed, None, self.styles)
        return Belief(contest, scale, self.hints if bounds == self.bounds else None, self.styles)

    def after(self, contest: Contest) -> tuple["Experience", "Experience"]:
        """For the next contest: if the base stays, and if the candidate takes its place."""
        base, candidate = contest.base, contest.candidate
        belief, bounds = self.belief(contest), self._bounds_with(contest)
        hints = belief.hints() if belief.scale.span == bounds[1] - bounds[0] else (None, None)
        styles = counted_in(self.styles, belief.stories * belief.chance)
        same = ~differ(candidate.mean, base.mean)
        learned = replace(self, amount=self.amount + 0.25 + 3 * belief.chance**2, styles=styles, bounds=bounds)
        on_base, on_candidate = self.echoes + same * candidate.count, same * (self.echoes + base.count)
        return (
            replace(learned, repeats=self.repeats.plus(candidate, *bounds), echoes=on_base, hints=hints[0]),
            replace(learned, repeats=self.repeats.plus(base, *bounds), echoes=on_candidate, hints=hints[1]),
        )

    def _bounds_with(self, contest: Contest) -> tuple[float, float]:
        values = np.concatenate([contest.base.values, contest.candidate.values, self.bounds])
        return float(values.min()), float(values.max())
