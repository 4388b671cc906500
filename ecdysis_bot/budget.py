"""What one invocation may spend, and what it has spent."""

import threading
import time
from collections.abc import Callable

from ecdysis_bot.common.errors import BudgetSpent
from ecdysis_bot.common.frozen import Frozen
from ecdysis_bot.config import BudgetConfig


class Usage(Frozen):
    rollouts: int = 0
    eval_usd: float = 0
    """As far as the results report it."""
    model_calls: int = 0
    input_tokens: int = 0
    cached_tokens: int = 0
    output_tokens: int = 0
    model_usd: float = 0
    unpriced_calls: int = 0
    """Model calls that are missing from `model_usd`: an unknown price is not zero."""

    @property
    def usd(self) -> float:
        return self.eval_usd + self.model_usd

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(**{name: value + getattr(other, name) for name, value in self})

    def __sub__(self, other: "Usage") -> "Usage":
        return Usage(**{name: value - getattr(other, name) for name, value in self})


class Budget:
    def __init__(self, limits: BudgetConfig) -> None:
        self.limits = limits
        self.spent = Usage()
        self.on_spend: Callable[[], None] | None = None
        self._started = time.monotonic()
        self._lock = threading.Lock()

    @property
    def rollouts_left(self) -> int | None:
        return None if self.limits.rollouts is None else max(0, self.limits.rollouts - self.spent.rollouts)

    def check(self, rollouts: int = 0) -> None:
        """Call before each spend. Raises `BudgetSpent` if it may not start."""
        limits, left = self.limits, self.rollouts_left
        if left is not None and rollouts > left:
            raise BudgetSpent(f"The budget of {limits.rollouts} rollouts ran out: {left} left, {rollouts} needed.")
        if limits.usd is not None and self.spent.usd >= limits.usd:
            raise BudgetSpent(f"The budget of ${limits.usd:g} ran out.")
        if limits.minutes is not None and time.monotonic() - self._started >= limits.minutes * 60:
            raise BudgetSpent(f"The budget of {limits.minutes:g} minutes ran out.")

    def spend(self, usage: Usage) -> None:
        with self._lock:
            self.spent += usage
            if self.on_spend:
                self.on_spend()
