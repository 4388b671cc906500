"""The part of OpenAI's Chat Completions format that the embedded server speaks."""

import time
import uuid
from typing import Any, Literal

from pydantic import Field

from ecdysis_bot.common.frozen import Frozen
from ecdysis_bot.llm.embedded.model import NAME

# OpenAI's default of 1 makes a model this small ramble.
DEFAULT_TEMPERATURE = 0.3


class TextPart(Frozen):
    type: Literal["text"]
    text: str


class ChatMessage(Frozen):
    role: Literal["system", "developer", "user", "assistant"]
    content: str | tuple[TextPart, ...]

    def for_template(self) -> dict[str, str]:
        text = self.content if isinstance(self.content, str) else "\n".join(part.text for part in self.content)
        return {"role": "system" if self.role == "developer" else self.role, "content": text}


class NamedSchema(Frozen):
    body: dict[str, Any] = Field(alias="schema")


class SchemaFormat(Frozen):
    type: Literal["json_schema"]
    json_schema: NamedSchema


class PlainFormat(Frozen):
    type: Literal["text", "json_object"]


class ChatRequest(Frozen):
    messages: tuple[ChatMessage, ...] = Field(min_length=1)
    max_completion_tokens: int | None = Field(default=None, ge=1)
    max_tokens: int | None = Field(default=None, ge=1)
    temperature: float | None = Field(default=None, ge=0, le=2)
    seed: int | None = None
    stop: str | tuple[str, ...] | None = None
    response_format: SchemaFormat | PlainFormat | None = None
    # Ignoring these would give the client an answer of another shape than it asked for.
    stream: Literal[False] | None = None
    n: Literal[1] | None = None
    tools: tuple[()] | None = None

    @property
    def stop_texts(self) -> list[str]:
        return [text for text in ([self.stop] if isinstance(self.stop, str) else self.stop or ()) if text]

    @property
    def answer_schema(self) -> dict[str, Any] | None:
        match self.response_format:
            case SchemaFormat(json_schema=named):
                return named.body
            case PlainFormat(type="json_object"):
                return {"type": "object"}
        return None


class Completion(Frozen):
    text: str
    finish_reason: Literal["stop", "length"]
    prompt_tokens: int
    cached_tokens: int
    completion_tokens: int

    def body(self) -> dict[str, Any]:
        message = {"role": "assistant", "content": self.text}
        return {
            "id": f"chatcmpl-{uuid.uuid4().hex}",
            "object": "chat.completion",
            "created": int(time.time()),
            "model": NAME,
            "choices": [{"index": 0, "message": message, "finish_reason": self.finish_reason}],
            "usage": {
                "prompt_tokens": self.prompt_tokens,
                "completion_tokens": self.completion_tokens,
                "total_tokens": self.prompt_tokens + self.completion_tokens,
                "prompt_tokens_details": {"cached_tokens": self.cached_tokens},
            },
        }


class Refusal(Exception):
    """A request that gets an error instead of a completion."""

    def __init__(self, message: str, *, status: int = 400, kind: str = "invalid_request_error", **facts: int) -> None:
        super().__init__(message)
        self.status = status
        self.body = {"error": {"message": message, "type": kind, "code": status, **facts}}
