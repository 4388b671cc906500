"""One request to an OpenAI-compatible server, retried and adapted, with its failures put into words."""

import json
import os
import threading
from collections.abc import Sequence
from typing import Any
from urllib.parse import parse_qsl

import httpx2
import openai
from pydantic import BaseModel

from ecdysis_bot.common.errors import EcdysisError, Outage
from ecdysis_bot.config import ModelConfig
from ecdysis_bot.llm.chat import ChatMessage
from ecdysis_bot.llm.choice import Offered, replacement_advice
from ecdysis_bot.llm.failures import ServerError
from ecdysis_bot.llm.prices import charges_for_cache_writes
from ecdysis_bot.llm.request import Form
from ecdysis_bot.llm.response import Completion, completion_in, error_in
from ecdysis_bot.llm.retries import ATTEMPTS, FEW_ATTEMPTS, retrying

LISTING_SECONDS = 20


class Client:
    """Several threads may use it at once. Its errors name the config's `table`.

    A server that is `apart` from the main one gets none of the headers that the environment sets for that one.
    """

    def __init__(self, config: ModelConfig, base_url: str | None, table: str = "model", apart: bool = False) -> None:
        self._config, self._table = config, table
        url, _, query = (base_url or os.environ.get("OPENAI_BASE_URL") or "").partition("?")
        parameters = dict(parse_qsl(query))
        key = os.environ.get(config.api_key_env or "", "").strip() or "no-key"
        headers: dict[str, Any] = _without_environment(key) if apart else {}
        if "api-version" in parameters:  # Endpoints that are versioned this way read the key from another header.
            headers["api-key"] = key
        self._openai = openai.OpenAI(
            base_url=url or None,
            api_key=key,
            default_query=parameters,
            default_headers=headers,
            timeout=openai.Timeout(config.timeout, connect=10),
            max_retries=0,
        )
        self._server = f"model server at {self._openai.base_url.copy_with(userinfo=b'')}"
        # Models that charge for cache writes are the ones that cache only up to a breakpoint.
        self._form = Form(breakpoints="sent" if charges_for_cache_writes(config) else "unneeded")
        self._has_answered = False
        self._lock, self._closed = threading.Lock(), threading.Event()

    def close(self) -> None:
        self._closed.set()
        self._openai.close()

    def offered_models(self) -> list[Offered]:
        """Empty if the server does not say. The first real request tells what is wrong with it."""
        try:
            listed = json.loads(self._openai.get("/models", cast_to=bytes, options={"timeout": LISTING_SECONDS}))
            return [Offered.model_validate(model) for model in listed["data"]]
        except (openai.OpenAIError, LookupError, TypeError, ValueError):
            return []

    def complete(
        self, chat: Sequence[ChatMessage], format_: type[BaseModel] | None, max_tokens: int | None
    ) -> Completion:
        try:
            return retrying(lambda: self._adapting(chat, format_, max_tokens), self._attempts, self._closed)
        except ServerError as error:
            if error.no_such_model:
                advice = replacement_advice(self._config.name, self.offered_models(), self._table)
            else:
                advice = error.advice(self._config, self._table)
            kind = Outage if error.may_pass or error.out_of_credit else EcdysisError
            raise kind(f"The {self._server} answered {error.status}: {error.message}. {advice}") from None
        except openai.APITimeoutError:
            raise Outage(
                f"The {self._server} did not answer in time. "
                f"Check that it is running, or raise `timeout` in [{self._table}]."
            ) from None
        except openai.APIConnectionError as error:
            raise Outage(
                f"Cannot reach the {self._server} ({error.__cause__ or error}). "
                f"Check that it is running, and `base_url` in [{self._table}]."
            ) from None

    def _attempts(self, error: BaseException) -> int:
        if isinstance(error, ServerError):
            return ATTEMPTS if error.may_pass else 1
        if isinstance(error, openai.APITimeoutError):
            return FEW_ATTEMPTS
        if not isinstance(error, openai.APIConnectionError):
            return 1
        # A server that has never answered most likely has another address.
        return ATTEMPTS if self._has_answered else 1 if _nobody_listens(error) else FEW_ATTEMPTS

    def _adapting(
        self, chat: Sequence[ChatMessage], format_: type[BaseModel] | None, max_tokens: int | None
    ) -> Completion:
        while True:
            form = self._form
            body = form.body(self._config, chat, format_, max_tokens)
            try:
                completion = self._post(body)
            except ServerError as error:
                if overflow := error.overflow:
                    raise overflow from None
                if error.no_such_model or not (adapted := form.after_refusal(body, error.status, error.said)):
                    raise
                self._change(form, adapted)
                continue
            if completion.usage.cache_write_tokens and form.breakpoints == "unneeded":
                self._change(form, form.replace(breakpoints="sent"))
            return completion

    def _change(self, used: Form, adapted: Form) -> None:
        """A thread that was refused in an outdated form tries the present one."""
        with self._lock:
            if self._form is used:
                self._form = adapted

    def _post(self, body: dict[str, Any]) -> Completion:
        try:
            raw = self._openai.post("/chat/completions", body=body, cast_to=httpx2.Response)
        except openai.APIStatusError as error:
            self._has_answered = True
            raise ServerError(error.status_code, error.response.text, error.response.headers) from None
        self._has_answered = True
        try:
            response = json.loads(raw.content)
            if failure := error_in(response):
                code = str(failure.get("code")) if isinstance(failure, dict) else ""
                status = int(code) if code.isdecimal() and 400 <= int(code) < 600 else 502
                raise ServerError(status, json.dumps({"error": failure}), raw.headers)
            return completion_in(response)
        except (LookupError, TypeError, AttributeError, ValueError):
            raise Outage(
                f"The {self._server} answered with something other than a chat completion: {raw.text[:300]}. "
                f"Check `base_url` in [{self._table}], which usually ends in /v1, or try again later."
            ) from None


def _without_environment(key: str) -> dict[str, Any]:
    custom = [line.partition(":")[0].strip() for line in os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines()]
    names = (name for name in ("OpenAI-Organization", "OpenAI-Project", *custom) if name.lower() != "authorization")
    return {**dict.fromkeys(names, openai.omit), "Authorization": f"Bearer {key}"}


def _nobody_listens(error: BaseException | None) -> bool:
    return error is not None and (
        isinstance(error, ConnectionRefusedError) or _nobody_listens(error.__cause__ or error.__context__)
    )
