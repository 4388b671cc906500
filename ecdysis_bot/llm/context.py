"""How many characters a request may have: from the model's window and the budget, and less after an overflow."""

import threading
from functools import cached_property

from ecdysis_bot.budget import ModelUsage
from ecdysis_bot.common.errors import EcdysisError
from ecdysis_bot.config import EMBEDDED, ModelConfig
from ecdysis_bot.llm.embedded import CONTEXT_TOKENS
from ecdysis_bot.llm.prices import known_window, price_of

UNKNOWN_WINDOW = 64_000
# Several price lists double their rates above this.
MOST_TOKENS = 200_000
FEWEST_TOKENS = 16_000
CALLS_PER_ROUND = 40
BUDGET_SHARE = 1 / 3
SMALLEST_ROOM = 2500
# Traces full of JSON and ids run to about three characters a token.
CHARACTERS_PER_TOKEN = 3


def context_tokens(config: ModelConfig, usd: float | None) -> int:
    """It goes by the whole budget, not by what is left, so that a resumed round makes the same requests."""
    if config.context_tokens:
        return config.context_tokens
    if config.name == EMBEDDED:
        return CONTEXT_TOKENS
    tokens = min(known_window(config) or UNKNOWN_WINDOW, MOST_TOKENS)
    # At the price without a cache, which not every server has.
    if usd is not None and (per_call := price_of(config, ModelUsage(input_tokens=tokens))):
        affordable = int(tokens * usd * BUDGET_SHARE / (CALLS_PER_ROUND * per_call))
        return min(tokens, max(affordable, FEWEST_TOKENS))
    return tokens


class Room:
    def __init__(self, config: ModelConfig, usd: float | None) -> None:
        self._config, self._usd = config, usd
        self._shrunk: int | None = None
        self._lock = threading.Lock()

    @cached_property
    def full(self) -> int:
        return _room_in(context_tokens(self._config, self._usd))

    @property
    def now(self) -> int:
        return self._shrunk or self.full

    def shrink(self, allowed: int, sent: int, window: int | None) -> None:
        """After a request of `sent` characters, built for `allowed`. Threads that overflow together shrink it once."""
        if allowed <= SMALLEST_ROOM:
            raise EcdysisError(
                f"Even the shortest request does not fit the context of `{self._config.name}`. "
                "Give the model at least 8,000 tokens of context."
            )
        room = min(allowed, sent) * 2 // 3
        with self._lock:
            self._shrunk = max(SMALLEST_ROOM, min(self.now, room, _room_in(window) if window else room))


def _room_in(tokens: int) -> int:
    """A fifth of the context is left for the reply."""
    return tokens * CHARACTERS_PER_TOKEN * 4 // 5
