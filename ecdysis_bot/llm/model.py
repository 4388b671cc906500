"""The model as the roles and the editor use it: fitted to its context, scrubbed, budgeted and never asked twice."""

import hashlib
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import BaseModel

from ecdysis_bot.budget import Budget
from ecdysis_bot.common.errors import EcdysisError, UsageError
from ecdysis_bot.common.progress import log
from ecdysis_bot.config import EMBEDDED, ModelConfig
from ecdysis_bot.llm.chat import ChatMessage, Overflow, Reply
from ecdysis_bot.llm.embedded import CONTEXT_TOKENS, serve_embedded
from ecdysis_bot.llm.prices import has_price, price_of
from ecdysis_bot.llm.schema import strict_schema
from ecdysis_bot.secrets import Secrets

if TYPE_CHECKING:
    from ecdysis_bot.llm.client import Client

DEFAULT_CONTEXT_TOKENS = 64_000
SMALLEST_ROOM = 2500
# Traces full of JSON and ids run to about three characters a token.
CHARACTERS_PER_TOKEN = 3

Chat = Callable[[int], Sequence[ChatMessage]]
"""Builds a request of at most about this many characters."""


class Model:
    def __init__(self, config: ModelConfig, secrets: Secrets, budget: Budget, resources: ExitStack) -> None:
        self.config, self._secrets, self._budget, self._resources = config, secrets, budget, resources
        default = CONTEXT_TOKENS if config.name == EMBEDDED else DEFAULT_CONTEXT_TOKENS
        context_tokens = config.context_tokens or default
        self._base_url = config.base_url
        self._client: Client | None = None
        self.full_room = self.room = _room_in(context_tokens)
        self._turns: Path | None = None

    def start(self) -> str | None:
        """The server's address. The embedded model is downloaded and started on the first call."""
        if self.config.name == EMBEDDED and not self._base_url:
            self._base_url = self._resources.enter_context(serve_embedded())
        return self._base_url

    def require_settings(self) -> None:
        """What can be found wrong without a call, before any rollout is paid for."""
        config = self.config
        if self._budget.limits.usd is not None and not has_price(config):
            raise UsageError(
                f"[budget] sets `usd`, but the price of `{config.name}` is not known. Add its dollars per million "
                "tokens to [model], as in `price = { input = 0.5, output = 2.0 }`, or remove `usd`."
            )
        own_server = config.name == EMBEDDED or config.base_url or os.environ.get("OPENAI_BASE_URL")
        if not own_server and not os.environ.get(config.api_key_env):
            raise UsageError(
                f"{config.api_key_env} is not set. Put the model's API key there, or set `base_url` in [model] "
                "to a server that needs none."
            )

    def check(self) -> None:
        self.require_settings()
        self.ask(lambda _: [ChatMessage(role="user", content="Answer with the word ok.")])

    @contextmanager
    def remembering(self, folder: Path) -> Iterator[None]:
        """Keep each finished turn in `folder`, and answer from there when the same one is asked again."""
        folder.mkdir(parents=True, exist_ok=True)
        self._turns = folder
        try:
            yield
        finally:
            self._turns = None

    def ask(self, chat: Chat, format_: type[BaseModel] | None = None, max_tokens: int | None = None) -> Reply:
        if self._turns is None:
            return self._ask_until_it_fits(chat, format_, max_tokens)
        # Named by the request before any shrinking, which a resumed run would not know about.
        inputs = [
            *(part.model_dump() for part in (self.config, *chat(self.full_room))),
            format_ and strict_schema(format_),
        ]
        saved = self._turns / hashlib.sha256(ascii(inputs).encode()).hexdigest()
        with suppress(FileNotFoundError, ValueError):  # A kill or a full disk can leave half a file.
            return Reply.model_validate_json(saved.read_bytes())
        reply = self._ask_until_it_fits(chat, format_, max_tokens)
        saved.write_bytes(reply.model_dump_json().encode())
        return reply

    def _connect(self) -> "Client":
        from ecdysis_bot.llm.client import Client  # Importing openai takes half a second.

        if not self._client:
            self._client = self._resources.enter_context(closing(Client(self.config, self.start())))
        return self._client

    def _ask_until_it_fits(self, chat: Chat, format_: type[BaseModel] | None, max_tokens: int | None) -> Reply:
        while True:
            self._budget.check()
            messages = [message.replace(content=self._sendable(message.content)) for message in chat(self.room)]
            try:
                reply, usage = self._connect().complete(messages, format_, max_tokens)
            except Overflow as overflow:
                self._shrink(sum(len(message.content) for message in messages), overflow.context_tokens)
                continue
            usd = price_of(self.config, usage)
            self._budget.spend(usage.replace(model_usd=usd or 0, unpriced_calls=int(usd is None)))
            return self._secrets.scrub_model(reply)

    def _sendable(self, text: str) -> str:
        return self._secrets.scrub(text).encode(errors="replace").decode()

    def _shrink(self, sent: int, context_tokens: int | None) -> None:
        if self.room <= SMALLEST_ROOM:
            raise EcdysisError(
                f"Even the shortest request does not fit the context of `{self.config.name}`. "
                "Give the model at least 8,000 tokens of context."
            )
        room = min(self.room, sent) * 2 // 3
        self.room = max(SMALLEST_ROOM, min(room, _room_in(context_tokens)) if context_tokens else room)
        log.info("The request overflowed the model's context. Asking again with less evidence.")


def _room_in(context_tokens: int) -> int:
    """A fifth of the context is left for the reply."""
    return context_tokens * CHARACTERS_PER_TOKEN * 4 // 5
