"""What a model server's error means, and what to do about it."""

import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from time import time

from ecdysis_bot.config import ModelConfig
from ecdysis_bot.llm.chat import Overflow

_OVERFLOW = re.compile(
    r"context[ _](length|size|window|limit)|maximum (context|prompt length|model length)|prompt is too long"
    r"|too many (input )?tokens|input (is )?too long|input token count|request too large|range of input length",
    re.IGNORECASE,
)
_CONTEXT_SIZE = re.compile(r"(?:n_ctx\W+|maximum (?:context|prompt) length is |context size \(|tokens > )(\d[\d,]*\d)")
_NO_SUCH_MODEL = re.compile(
    r"model.not.found|invalid.model|not a valid model|unknown.model|decommissioned"
    r"|model\b.{0,80}(does not exist|(been|was) (deprecated|retired|shut down)|no longer (available|supported))",
    re.IGNORECASE,
)


@dataclass
class ServerError(Exception):
    status: int
    said: str
    headers: Mapping[str, str]

    @property
    def message(self) -> str:
        found = self.said
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            body = json.loads(self.said)
            body = body[0] if isinstance(body, list) else body
            error = body.get("error", body)
            found = error if isinstance(error, str) else error["message"]
        return str(found)[:300].rstrip(". ")

    @property
    def overflow(self) -> Overflow | None:
        if self.status == 429:
            # Its other talk of tokens is about a rate. This one is a request above the limit for a whole minute.
            return Overflow(None) if "request too large" in self.said.lower() else None
        if self.status == 413 or (self.status not in (401, 403) and _OVERFLOW.search(self.said)):
            size = _CONTEXT_SIZE.search(self.said)
            return Overflow(int(size[1].replace(",", "")) if size else None)
        return None

    @property
    def out_of_credit(self) -> bool:
        return "insufficient_quota" in self.said or (self.status == 402 and self.retry_after is None)

    @property
    def may_pass(self) -> bool:
        return (self.status in (402, 408, 409, 429) or self.status >= 500) and not self.out_of_credit

    @property
    def no_such_model(self) -> bool:
        return self.status in (404, 410) or (self.status == 400 and bool(_NO_SUCH_MODEL.search(self.said)))

    @property
    def retry_after(self) -> float | None:
        """In seconds."""
        with suppress(KeyError, ValueError):
            return max(0, float(self.headers["retry-after-ms"]) / 1000)
        with suppress(KeyError, ValueError):
            return max(0, float(self.headers["retry-after"]))
        with suppress(KeyError, ValueError):
            return max(0, parsedate_to_datetime(self.headers["retry-after"]).timestamp() - time())
        return None

    def advice(self, config: ModelConfig, table: str) -> str:
        if self.out_of_credit:
            return "The account's quota is used up. Add credit, then run the command again."
        if self.status in (401, 403):
            if not (variable := config.api_key_env):
                return f"No key was sent, since [{table}] has a server of its own. Set `api_key_env` there."
            state = "was refused" if os.environ.get(variable) else "is not set"
            return f"The API key in {variable} {state}. Set a valid one there, or change `api_key_env` in [{table}]."
        if self.may_pass:
            return "Waiting did not help. Run the command again later; the round goes on where it stopped."
        return f"Check `name` and `extra_body` in [{table}]."
