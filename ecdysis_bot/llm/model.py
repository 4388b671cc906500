"""The model as a round's parts use it: fitted to its context, scrubbed, budgeted and never asked twice."""

import hashlib
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import BaseModel

from ecdysis_bot.budget import Budget, ModelUsage, Usage
from ecdysis_bot.common.errors import UsageError
from ecdysis_bot.common.progress import log
from ecdysis_bot.config import EMBEDDED, ModelConfig, Part
from ecdysis_bot.llm import truncation
from ecdysis_bot.llm.chat import ChatMessage, Overflow, Reply
from ecdysis_bot.llm.choice import replacement_advice
from ecdysis_bot.llm.context import CHARACTERS_PER_TOKEN, Room
from ecdysis_bot.llm.embedded import serve_embedded
from ecdysis_bot.llm.prices import has_price, price_of
from ecdysis_bot.llm.response import Completion
from ecdysis_bot.llm.schema import strict_schema
from ecdysis_bot.secrets import Secrets

if TYPE_CHECKING:
    from ecdysis_bot.llm.client import Client

TYPICAL_REPLY_TOKENS = 4000

Chat = Callable[[int], Sequence[ChatMessage]]
"""Builds a request of at most about this many characters."""


@dataclass
class _Server:
    """The model of one of the config's tables, and what has been learned about it."""

    room: Room
    client: "Client | None" = None
    counts_tokens: bool | None = None
    reasons: bool = False
    """Its reasoning used up a token limit that was meant for the reply, so it gets none."""


@dataclass
class _Shared:
    """What the parts' models have in common."""

    turns: Path | None = None
    embedded_url: str | None = None
    servers: dict[str, _Server] = field(default_factory=dict)
    lock: threading.RLock = field(default_factory=threading.RLock)


class Model:
    """Several threads may ask at once."""

    def __init__(
        self,
        config: ModelConfig,
        secrets: Secrets,
        budget: Budget,
        resources: ExitStack,
        part: Part = "review",
        shared: _Shared | None = None,
    ) -> None:
        self.config, self.table = config.for_part(part), config.table_of(part)
        self._whole_config, self._secrets, self._budget, self._resources = config, secrets, budget, resources
        self._part, self._shared = part, shared or _Shared()
        self._server = self._shared.servers.setdefault(self.table, _Server(Room(self.config, budget.limits.usd)))

    def for_part(self, part: Part) -> "Model":
        return Model(self._whole_config, self._secrets, self._budget, self._resources, part, self._shared)

    @property
    def full_room(self) -> int:
        """The characters that a request may have, before any overflow."""
        return self._server.room.full

    @property
    def room(self) -> int:
        return self._server.room.now

    def start(self) -> str | None:
        """The server's address. The embedded model is downloaded and started on the first call."""
        if self.config.name != EMBEDDED or self.config.base_url:
            return self.config.base_url
        with self._shared.lock:
            self._shared.embedded_url = self._shared.embedded_url or self._resources.enter_context(serve_embedded())
            return self._shared.embedded_url

    def require_settings(self) -> None:
        """What can be found wrong without a call, before any rollout is paid for."""
        if self._budget.limits.usd is not None and not has_price(self.config):
            raise UsageError(
                f"[budget] sets `usd`, but the price of `{self.config.name}` is not known. Add its dollars per million "
                f"tokens to [{self.table}], as in `price = {{ input = 0.5, output = 2.0 }}`, or remove `usd`."
            )
        self._require_key()

    def check(self) -> None:
        """One call outside the budget, so that a missing price does not hide whether the server answers."""
        self._require_key()
        self._connect().complete([ChatMessage(role="user", content="Answer with the word ok.")], None, None)

    def retirement(self) -> str | None:
        """What to do, if the server lists a date on which it shuts the model down."""
        name, offered = self.config.name, self._connect().offered_models()
        date = next((model.shutdown_date for model in offered if model.id == name), None)
        return f"{name} shuts down on {date}. {replacement_advice(name, offered, self.table)}" if date else None

    @contextmanager
    def remembering(self, folder: Path) -> Iterator[None]:
        """Keep each finished turn of every part in `folder`, and answer from there when the same one is asked again."""
        folder.mkdir(parents=True, exist_ok=True)
        self._shared.turns = folder
        try:
            yield
        finally:
            self._shared.turns = None

    def ask(self, chat: Chat, format_: type[BaseModel] | None = None, max_tokens: int | None = None) -> Reply:
        if (turns := self._shared.turns) is None:
            return self._ask_until_it_fits(chat, format_, max_tokens)
        # Named by the request before any shrinking, which a resumed run would not know about.
        inputs = [
            *(part.model_dump() for part in (self.config, *chat(self.full_room))),
            format_ and strict_schema(format_),
        ]
        saved = turns / hashlib.sha256(ascii(inputs).encode()).hexdigest()
        with suppress(FileNotFoundError, ValueError):  # A kill or a full disk can leave half a file.
            return Reply.model_validate_json(saved.read_bytes())
        reply = self._ask_until_it_fits(chat, format_, max_tokens)
        saved.write_bytes(reply.model_dump_json().encode())
        return reply

    def _require_key(self) -> None:
        config = self.config
        own_server = config.name == EMBEDDED or config.base_url or os.environ.get("OPENAI_BASE_URL")
        if not own_server and config.api_key_env and not os.environ.get(config.api_key_env):
            raise UsageError(
                f"{config.api_key_env} is not set. Put the model's API key there, or set `base_url` in [{self.table}] "
                "to a server that needs none."
            )

    def _connect(self) -> "Client":
        from ecdysis_bot.llm.client import Client  # Importing openai takes half a second.

        with self._shared.lock:
            if not self._server.client:
                apart = self.config.base_url != self._whole_config.base_url
                client = Client(self.config, self.start(), self.table, apart)
                self._server.client = self._resources.enter_context(closing(client))
            return self._server.client

    def _ask_until_it_fits(self, chat: Chat, format_: type[BaseModel] | None, max_tokens: int | None) -> Reply:
        while True:
            room, limit = self.room, None if self._server.reasons else max_tokens
            messages = [message.replace(content=self._sendable(message.content)) for message in chat(room)]
            try:
                completion = self._pay_for(messages, format_, limit)
                self._require_read_whole(messages, completion.usage.input_tokens)
            except Overflow as overflow:
                self._server.room.shrink(room, _length(messages), overflow.context_tokens)
                log.info("The request overflowed the model's context. Asking again with less evidence.")
                continue
            if not (limit and completion.reasoned and completion.reply.cut_off):
                return self._secrets.scrub_model(completion.reply)
            self._server.reasons = True

    def _require_read_whole(self, messages: Sequence[ChatMessage], tokens_read: int) -> None:
        if not truncation.seems_truncated(messages, tokens_read):
            return
        if self._server.counts_tokens is None:
            probe_read = self._pay_for(truncation.PROBE, None, 16).usage.input_tokens
            self._server.counts_tokens = truncation.counts_tokens(probe_read, tokens_read)
        if self._server.counts_tokens:
            log.warning(
                "The server read only %d tokens of a request. Give `%s` more context.", tokens_read, self.config.name
            )
            raise Overflow(truncation.window_shown_by(tokens_read))

    def _pay_for(
        self, messages: Sequence[ChatMessage], format_: type[BaseModel] | None, max_tokens: int | None
    ) -> Completion:
        expected = ModelUsage(
            input_tokens=_length(messages) // CHARACTERS_PER_TOKEN, output_tokens=max_tokens or TYPICAL_REPLY_TOKENS
        )
        with self._budget.reserving(price_of(self.config, expected) or 0):
            completion = self._connect().complete(messages, format_, max_tokens)
            usage = completion.usage
            if not usage.input_tokens:  # A call without figures is not free.
                written = len(completion.reply.content) // CHARACTERS_PER_TOKEN
                usage = expected.replace(model_calls=1, output_tokens=written)
            usd = price_of(self.config, usage)
            usage = usage.replace(model_usd=usd or 0, unpriced_calls=int(usd is None))
            self._budget.spend(Usage(**dict(usage), parts={self._part: usage}))
        return completion

    def _sendable(self, text: str) -> str:
        return self._secrets.scrub(text).encode(errors="replace").decode()


def _length(messages: Sequence[ChatMessage]) -> int:
    return sum(len(message.content) for message in messages)
