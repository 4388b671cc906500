"""Notices from its usage figures that a server dropped part of a request without saying so."""

import re
from collections.abc import Sequence

from ecdysis_bot.llm.chat import ChatMessage

SMALLEST_WINDOW = 2048
# Tokenizers split at these, so that each takes a token of its own.
_PIECE = re.compile(r"[^\W\d_]+|\d{1,3}|[^\w\s]{2,}|[^\w\s](?=\s)")


def fewest_tokens(chat: Sequence[ChatMessage]) -> int:
    """Below any server's count. Some proxies do not tokenize, and report a quarter of the characters."""
    text = "\n".join(message.content for message in chat)
    return min(len(_PIECE.findall(text)), len(text) // 4) * 4 // 5


def seems_truncated(chat: Sequence[ChatMessage], tokens_read: int) -> bool:
    fewest = fewest_tokens(chat)
    return 0 < tokens_read < fewest and fewest > SMALLEST_WINDOW // 2


def window_shown_by(tokens_read: int) -> int | None:
    """A server that cuts within a message fills its window, a round number. One that drops whole messages does not."""
    nearest = round(tokens_read / 1024) * 1024
    return nearest if nearest >= SMALLEST_WINDOW and abs(tokens_read - nearest) <= 8 else None


PROBE = (ChatMessage(role="user", content="Answer with the word ok. " * 100),)
"""It fits any window, so its count tells whether the server's figures are real."""


def counts_tokens(probe_read: int, suspect_read: int) -> bool:
    return probe_read >= fewest_tokens(PROBE) and probe_read != suspect_read
