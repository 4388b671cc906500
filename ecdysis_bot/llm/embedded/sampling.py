"""Limits on the next token: stay inside the JSON schema, and stay out of loops."""

from typing import Any

import numpy as np
from llguidance import LLMatcher, LLTokenizer
from numpy.typing import NDArray

from ecdysis_bot.llm.embedded.chat_format import Refusal

SHORTEST_LOOP_TOKENS = 16
# Finite, so that a token which the schema demands still wins.
LOOP_PENALTY = 100.0


class SchemaGuide:
    """Follows the answer token by token, and knows which tokens keep it valid."""

    def __init__(self, tokenizer: LLTokenizer, schema: dict[str, Any]) -> None:
        try:
            # Given free whitespace, a small model may write it without end.
            grammar = LLMatcher.grammar_from_json_schema(
                schema,
                {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": ", "coerce_one_of": True},
            )
        except ValueError as error:
            raise Refusal(f"The JSON schema cannot be enforced: {error}") from error
        self._matcher = LLMatcher(tokenizer, grammar, log_level=0)
        self._check()

    def mask(self, logits: NDArray[np.float32]) -> None:
        logits[np.frombuffer(self._matcher.compute_logit_bias(), dtype=np.uint8)[: len(logits)] == 0] = -np.inf

    def accept(self, token: int) -> None:
        self._matcher.consume_token(token)
        self._check()

    def _check(self) -> None:
        if self._matcher.is_error():
            raise Refusal(f"The JSON schema cannot be enforced: {self._matcher.get_error()}")


def looping_token(answer: list[int]) -> int | None:
    """The token that would continue a loop, if the answer ends with the same tokens twice in a row.

    A general repetition penalty would also punish quoting, which an edit has to do exactly.
    """
    for period in range(1, len(answer) // 2 + 1):
        span = max(period, SHORTEST_LOOP_TOKENS - period)
        if len(answer) >= span + period and answer[-span:] == answer[-span - period : -period]:
            return answer[-period]
    return None
