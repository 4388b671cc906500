"""How noisy a suite is, learned from its own trials.

Each task has a true mean reward, which is one of `LEVELS` once rewards are scaled to 0..1.
"""

from dataclasses import dataclass

import numpy as np

from ecdysis_bot.gate.contest import Floats, Side

LEVELS = np.append(0, np.linspace(0, 1, 21)).clip(0.015, 0.985)
OUT_OF_REACH = np.arange(len(LEVELS)) == 0
"""The lowest level is there twice, first for the tasks that no edit moves."""
LEAST_DISPERSION = 0.01
"""`LEVELS` are too coarse for less."""
_LOG_CHANCES = np.log([LEVELS, 1 - LEVELS])


@dataclass(frozen=True)
class Repeats:
    """What running a task again on the same harness has shown. Adds up over harnesses."""

    count: int = 0
    scatter: float = 0
    widest: float = 0
    """What `scatter` would be if every reward were the lowest or the highest."""

    def plus(self, side: Side, low: float, high: float) -> "Repeats":
        # The second term makes up for the mean being that of the same few rewards.
        widest = (side.mean - low) * (high - side.mean) * (side.count - 1) + side.scatter / side.count.clip(1)
        return Repeats(
            self.count + len(side.values) - int(np.count_nonzero(side.count)),
            self.scatter + float(side.scatter.sum()),
            self.widest + float(widest @ (side.count > 1)),
        )


@dataclass(frozen=True)
class Scale:
    """Maps rewards to 0..1, where a fractional reward counts as several pass/fail trials."""

    low: Floats | float
    span: float
    dispersion: float
    """A reward's variance as a share of a pass/fail reward's with the same mean."""

    @classmethod
    def between(cls, low: float, high: float, repeats: Repeats) -> "Scale":
        # A few repeats can agree by luck, so on few, lean to pass/fail, which is the noisiest.
        doubt = 0.03 * (high - low) ** 2
        dispersion = (repeats.scatter + doubt) / (repeats.widest + doubt) * (1 + 1 / max(repeats.count, 1))
        return cls(low, high - low, min(max(LEAST_DISPERSION, dispersion), 1))

    def zoomed(self, base: Side, candidate: Side, repeats: Repeats) -> "Scale | None":
        """A narrow scale around each task's own mean, if all noise and change is too fine for this one."""
        noise = (repeats.scatter / max(repeats.count, 1)) ** 0.5
        reach = max(float(np.abs(candidate.mean - base.mean)[candidate.count > 0].max(initial=0)), 3 * noise)
        if not 0 < reach < self.span / 8 or repeats.count < 4:
            return None
        variance = noise**2 + reach**2 / 2 / repeats.count
        return Scale(base.mean - 2 * reach, 4 * reach, max(LEAST_DISPERSION, variance / (2 * reach) ** 2))

    def likelihood(self, mean: Floats, count: Floats) -> Floats:
        """Tasks by levels: how well each level explains `count` trials with this mean."""
        share = ((mean - self.low) / self.span).clip(0, 1)
        logs = (np.array([share, 1 - share]) * count / self.dispersion).T @ _LOG_CHANCES
        return np.asarray(np.exp(logs - logs.max(1, keepdims=True)) + 1e-30)


def shares(weights: Floats) -> Floats:
    return np.asarray(weights / weights.sum(-1, keepdims=True))


def blurred(weights: Floats, doubt: float) -> Floats:
    """Shares of the levels that rule none out, so that new trials can always overturn them."""
    return (1 - doubt) * shares(weights) + doubt / len(LEVELS)
