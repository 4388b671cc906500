"""One request to an OpenAI-compatible server, with its quirks and its failures put into words."""

import json
import os
import re
from collections.abc import Sequence
from typing import Any

import openai
from pydantic import BaseModel

from ecdysis_bot.budget import ModelUsage
from ecdysis_bot.common.errors import EcdysisError, Outage
from ecdysis_bot.config import ModelConfig
from ecdysis_bot.llm.chat import ChatMessage, Overflow, Reply
from ecdysis_bot.llm.schema import strict_schema

_OVERFLOW = re.compile(
    r"context[ _](length|size|window|limit)|maximum context|prompt is too long|too many (input )?tokens"
    r"|input (is )?too long|input token count|request too large|range of input length",
    re.IGNORECASE,
)
_CONTEXT_SIZE = re.compile(r"(?:n_ctx\W+|maximum context length is |context size \(|tokens > )(\d+)")
_NO_QUOTA = "insufficient_quota"


class Client:
    def __init__(self, config: ModelConfig, base_url: str | None) -> None:
        self._config = config
        self._openai = openai.OpenAI(
            base_url=base_url,
            api_key=os.environ.get(config.api_key_env or "", "").strip() or "no-key",
            timeout=openai.Timeout(config.timeout, connect=10),
            max_retries=3,
            http_client=openai.DefaultHttpxClient(event_hooks={"response": [_give_up_without_quota]}),
        )
        self._address = self._openai.base_url.copy_with(userinfo=b"")
        # Both are stepped down when the server turns the first choice away.
        self._formats = ["json_schema", "json_object"]
        self._limit_key = "max_completion_tokens"

    def close(self) -> None:
        self._openai.close()

    def offered_models(self) -> list[str]:
        """Empty if the server does not say. The first real request tells what is wrong with it."""
        try:
            return [model.id for model in self._openai.with_options(max_retries=0).models.list().data or ()]
        except (openai.OpenAIError, AttributeError, ValueError):
            return []

    def complete(
        self, chat: Sequence[ChatMessage], format_: type[BaseModel] | None, max_tokens: int | None
    ) -> tuple[Reply, ModelUsage]:
        while True:
            try:
                request = self._request(chat, format_, max_tokens)
                # Read as plain JSON: servers leave out fields that the package's types require.
                return self._read(self._openai.post("/chat/completions", body=request, cast_to=bytes))
            except openai.APIStatusError as error:
                self._adapt_or_raise(error, format_, max_tokens)
            except openai.APITimeoutError:
                raise Outage(
                    f"The model server at {self._address} did not answer in time. "
                    "Check that it is running, or raise `timeout` in [model]."
                ) from None
            except openai.APIConnectionError as error:
                raise Outage(
                    f"Cannot reach the model server at {self._address} ({error.__cause__ or error}). "
                    "Check that it is running, and `base_url` in [model]."
                ) from None

    def _request(
        self, chat: Sequence[ChatMessage], format_: type[BaseModel] | None, max_tokens: int | None
    ) -> dict[str, Any]:
        request: dict[str, Any] = {"model": self._config.name, "messages": [message.model_dump() for message in chat]}
        if max_tokens and not {"max_tokens", "max_completion_tokens"} & self._config.extra_body.keys():
            request[self._limit_key] = max_tokens
        if format_ and self._formats:
            request["response_format"] = {"type": self._formats[0]}
            if self._formats[0] == "json_schema":
                schema = {"name": format_.__name__.lower(), "strict": True, "schema": strict_schema(format_)}
                request["response_format"]["json_schema"] = schema
        return request | self._config.extra_body

    def _read(self, body: bytes) -> tuple[Reply, ModelUsage]:
        try:
            response = json.loads(body)
            choice, tokens = response["choices"][0], response.get("usage") or {}
            content = choice["message"].get("content") or ""
            if isinstance(content, list):
                content = "".join(part["text"] for part in content if part.get("type") == "text")
            reply = Reply(
                content=content.encode(errors="replace").decode(),
                finish_reason=choice.get("finish_reason") or "stop",
                refusal=choice["message"].get("refusal") or "",
            )
            return reply, ModelUsage(
                model_calls=1,
                input_tokens=tokens.get("prompt_tokens") or 0,
                cached_tokens=(tokens.get("prompt_tokens_details") or {}).get("cached_tokens") or 0,
                output_tokens=tokens.get("completion_tokens") or 0,
            )
        except (LookupError, TypeError, AttributeError, ValueError):
            raise self._no_completion(body.decode(errors="replace")) from None

    def _no_completion(self, answer: str) -> EcdysisError:
        return Outage(
            f"The model server at {self._address} answered with something other than a chat completion: "
            f"{answer[:300]}. Check `base_url` in [model], which usually ends in /v1, or try again later."
        )

    def _adapt_or_raise(
        self, error: openai.APIStatusError, format_: type[BaseModel] | None, max_tokens: int | None
    ) -> None:
        said, status = error.response.text, error.status_code
        refused = status in (400, 422, 500, 501)
        if status == 413 or (status not in (401, 403) and _OVERFLOW.search(said)):
            size = _CONTEXT_SIZE.search(said)
            raise Overflow(int(size[1]) if size else None) from None
        if refused and format_ and self._formats and re.search("response.format|schema|json_object|grammar", said):
            self._formats.pop(0)
        elif refused and max_tokens and self._limit_key != "max_tokens" and self._limit_key in said:
            self._limit_key = "max_tokens"
        else:
            detail = error.body.get("message", said) if isinstance(error.body, dict) else said
            raise (Outage if status in (402, 429) or status >= 500 else EcdysisError)(
                f"The model server at {self._address} answered {status}: {str(detail)[:300].rstrip('. ')}. "
                + self._advice(status, said)
            ) from None

    def _advice(self, status: int, said: str) -> str:
        variable = self._config.api_key_env or ""
        if _NO_QUOTA in said or status == 402:
            return "The account's quota is used up. Add credit, then run the command again."
        if status in (401, 403):
            state = "was refused" if os.environ.get(variable) else "is not set"
            return f"The API key in {variable} {state}. Set a valid one there, or change `api_key_env` in [model]."
        if status == 404:
            return f"Check the model's `name` ({self._config.name}) and `base_url` in [model]."
        if status == 429 or status >= 500:
            return "It did so on every retry. Run the command again later; the round goes on where it stopped."
        return "Check `name` and `extra_body` in [model]."


def _give_up_without_quota(response: Any) -> None:
    """The openai package would retry this 429, though waiting brings no credit."""
    if response.status_code == 429 and _NO_QUOTA.encode() in response.read():
        response.headers["x-should-retry"] = "false"
