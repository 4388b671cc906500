"""Which rewards count as failures, on whatever scale they come."""

from collections.abc import Collection
from itertools import count
from typing import Literal, Self

from ecdysis_bot.common.frozen import Frozen

Direction = Literal["higher", "lower"]


class PassMark(Frozen):
    threshold: float = 1.0
    direction: Direction = "higher"

    @classmethod
    def of(cls, rewards: Collection[float], threshold: float | None = None, direction: Direction = "higher") -> Self:
        """Without a threshold, only full marks pass. On a scale other than 0 to 1, the best reward seen does."""
        if threshold is None:
            low, high = min(rewards, default=0), max(rewards, default=0)
            if direction == "lower":
                threshold = 0 if (low >= 0 and high <= 1) or low == high else low
            else:
                threshold = full_marks(high) if high <= 1 or low == high else high
        return cls(threshold=threshold, direction=direction)

    @property
    def sign(self) -> int:
        """Multiplied by this, a higher reward is a better one."""
        return 1 if self.direction == "higher" else -1

    def fails(self, reward: float) -> bool:
        return self.sign * reward < self.sign * self.threshold

    def __str__(self) -> str:
        return f"{'under' if self.direction == 'higher' else 'over'} {self.threshold:g}"


def full_marks(reward: float) -> float:
    """The top of the smallest usual scale that holds the reward: 1, 5, 10, 100 and so on."""
    return 5 if 1 < reward <= 5 else next(10**power for power in count() if 10**power >= reward)
