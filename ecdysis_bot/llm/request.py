"""A request's body, in the form that the server takes. The form is learned from what the server refuses."""

import re
from collections.abc import Sequence
from itertools import groupby
from typing import Any, Literal, Self

from pydantic import BaseModel

from ecdysis_bot.common.frozen import Frozen
from ecdysis_bot.config import ModelConfig
from ecdysis_bot.llm.cache import with_breakpoints
from ecdysis_bot.llm.chat import ChatMessage
from ecdysis_bot.llm.schema import strict_schema


class Form(Frozen):
    formats: tuple[str, ...] = ("json_schema", "json_object")
    limit_key: Literal["max_tokens", "max_completion_tokens"] = "max_tokens"
    """The older key comes first: a server that wants the newer one says so, while others ignore it in silence."""
    breakpoints: Literal["unneeded", "sent", "refused"] = "unneeded"
    alternating: bool = False
    """Some chat templates refuse two user messages in a row."""

    def body(
        self, config: ModelConfig, chat: Sequence[ChatMessage], format_: type[BaseModel] | None, max_tokens: int | None
    ) -> dict[str, Any]:
        chat = _alternating(chat) if self.alternating else chat
        body: dict[str, Any] = {"model": config.name, "messages": [message.model_dump() for message in chat]}
        if self.breakpoints == "sent":
            body |= with_breakpoints(chat, format_ is not None)
        if max_tokens and not {"max_tokens", "max_completion_tokens"} & config.extra_body.keys():
            body[self.limit_key] = max_tokens
        if format_ and self.formats:
            body["response_format"] = {"type": self.formats[0]}
            if self.formats[0] == "json_schema":
                schema = {"name": format_.__name__.lower(), "strict": True, "schema": strict_schema(format_)}
                body["response_format"]["json_schema"] = schema
        return body | config.extra_body

    def after_refusal(self, body: dict[str, Any], status: int, said: str) -> Self | None:
        """The form to try next, or None if the refusal is not about the form."""
        if status not in (400, 422, 500, 501):
            return None
        if "response_format" in body and self.formats and re.search("response.format|schema|json_object|grammar", said):
            return self.replace(formats=self.formats[1:])
        if self.limit_key == "max_tokens" and "max_tokens" in body and "max_completion_tokens" in said:
            return self.replace(limit_key="max_completion_tokens")
        if not self.alternating and re.search("must alternate|successive user", said):
            return self.replace(alternating=True)
        # Servers have too many ways to refuse an unknown key, or a list as content.
        if self.breakpoints == "sent" and status < 500:
            return self.replace(breakpoints="refused")
        return None


def _alternating(chat: Sequence[ChatMessage]) -> list[ChatMessage]:
    return [
        ChatMessage(role=role, content="\n\n".join(message.content for message in messages))
        for role, messages in groupby(chat, key=lambda message: message.role)
    ]
