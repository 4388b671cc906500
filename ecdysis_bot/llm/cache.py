"""Breakpoints for servers whose prompt cache matches only where a request marks the end of a prefix."""

import hashlib
from collections.abc import Sequence
from typing import Any

from ecdysis_bot.llm.chat import ChatMessage


def with_breakpoints(chat: Sequence[ChatMessage], has_schema: bool) -> dict[str, Any]:
    """The request's keys. There are four breakpoints at most, which is what servers take.

    The system message and the first user message are what a round's requests share. In an agent's loop, the last two
    user messages end the previous request, which is read, and this one, which is written for the next.
    """
    users = [index for index, message in enumerate(chat) if message.role == "user"]
    marked = {*users[:1], *users[-2:]}
    # A lone message, or a first question for JSON, is not sent again. Writing it would only cost extra.
    if len(users) == 1 or (len(users) == 2 and has_schema):
        marked.remove(users[-1])
    if chat[0].role == "system":
        marked.add(0)
    shared = chat[: users[0] + 1] if len(users) > 1 else chat[:1]
    return {
        "messages": [
            _marked(message) if index in marked and message.content else message.model_dump()
            for index, message in enumerate(chat)
        ],
        "prompt_cache_options": {"mode": "explicit"},
        # Routes requests with one prefix to the machine that holds it.
        "prompt_cache_key": hashlib.sha256(ascii([each.content for each in shared]).encode()).hexdigest()[:32],
    }


def _marked(message: ChatMessage) -> dict[str, Any]:
    part = {"type": "text", "text": message.content, "prompt_cache_breakpoint": {"mode": "explicit"}}
    return {"role": message.role, "content": [part]}
