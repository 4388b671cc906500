"""Keeping known secrets out of text."""

import base64
import html
import json
import os
import re
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar, cast
from urllib.parse import quote, quote_plus

from pydantic import BaseModel

from ecdysis_bot.common.errors import UsageError
from ecdysis_bot.common.links import Links, contents
from ecdysis_bot.secrets.heuristics import credentials_in_urls, secret_values
from ecdysis_bot.secrets.in_files import secrets_in

if TYPE_CHECKING:
    from ecdysis_bot.config import Config

REDACTED = "[secret]"
SHORTEST = 6
"""Anything shorter turns up in ordinary text and ids by chance."""

Model = TypeVar("Model", bound=BaseModel)

_PLACEHOLDER = re.compile(
    r"(sk-)?(x+|\*+|dummy|ollama|lm-?studio|unused|ignored|anything|placeholder|changeme|example|default|secret"
    r"|password|postgres|enabled|disabled|required|optional|no[-_]?(key|ne)([-_]required)?|not[-_](needed|used|set))"
    r"|[\d.]{,7}",
    re.IGNORECASE,
)


class Secrets:
    def __init__(self, values: Iterable[str] = ()) -> None:
        self._forms: tuple[str, ...] = ()
        for value in values:
            self.add(value)

    @classmethod
    def gather(cls, config: "Config | None", harness_dir: Path, root: Path | None = None) -> Self:
        """The secrets in the environment, the harness's `.env` and the linked files of the work tree at `root`."""
        declared = {*config.collector.secrets, *config.editor.secrets, *config.model.key_names} if config else set()
        links = Links(config.collector.link if config else ()).paths(root or harness_dir, harness_dir, strict=False)
        values = set(secret_values(os.environ.items(), declared, in_secret_file=False))
        values.update(secrets_in(chain([harness_dir / ".env"], contents(*links)), declared))
        if config:
            for model in config.model.by_table().values():
                values.update(credentials_in_urls(model.base_url or ""))
                values.discard(model.name)
        return cls(values)

    def add(self, value: str) -> None:
        value = value.strip()
        if len(value) >= SHORTEST and not _PLACEHOLDER.fullmatch(value):
            self._include([*_encodings(value), *_key_lines(value)])

    def update(self, other: "Secrets") -> None:
        self._include(other._forms)

    def _include(self, forms: Iterable[str]) -> None:
        # Longest first, so that a secret which contains another is replaced whole.
        self._forms = tuple(sorted({*self._forms, *forms}, key=lambda form: (-len(form), form)))

    def scrub(self, text: str) -> str:
        if len(text) >= SHORTEST:
            for form in self._forms:
                if form in text:
                    text = text.replace(form, REDACTED)
        return text

    def found_in(self, data: str | bytes) -> bool:
        text = data if isinstance(data, str) else data.decode(errors="surrogateescape")
        return any(form in text for form in self._forms)

    def require_absent(self, what: str, *names: str) -> None:
        """For names that have to be stored as they are."""
        if clash := next(filter(self.found_in, names), None):
            raise UsageError(
                f"The {what} `{self.scrub(clash)}` holds the value of a secret variable, from the environment or a "
                ".env or linked file, so it cannot be recorded. Give that secret a value that is not an ordinary word."
            )

    def scrub_model(self, model: Model) -> Model:
        return cast(Model, self._scrub_value(model)) if self._forms else model

    def _scrub_value(self, value: Any) -> Any:
        match value:
            case str():
                return self.scrub(value)
            case tuple() | list():
                return type(value)(map(self._scrub_value, value))
            case dict():
                return {self._scrub_value(key): self._scrub_value(item) for key, item in value.items()}
            case BaseModel():
                changed = {
                    name: new for name, old in vars(value).items() if old and (new := self._scrub_value(old)) != old
                }
                return value.model_copy(update=changed) if changed else value
        return value


def _encodings(value: str) -> set[str]:
    raw = os.fsencode(value)
    escaped = {json.dumps(value, ensure_ascii=ascii_only)[1:-1] for ascii_only in (True, False)}
    escaped |= {json.dumps(form)[1:-1] for form in escaped} | {form.replace("/", r"\/") for form in escaped}
    based = {base64.b64encode(raw).decode()}
    for shift in range(3):
        # Inside longer data the value starts at any of three offsets, and its edges mix with the bytes around it.
        encoded = base64.b64encode(bytes(shift) + raw).decode()
        based.add(encoded[(0, 2, 3)[shift] : (shift + len(raw)) * 4 // 3])
    # The base64 command breaks long output into lines.
    based |= set(re.findall(".{16,76}", base64.b64encode(raw[: len(raw) // 3 * 3]).decode()))
    based |= {form.translate(str.maketrans("+/", "-_")) for form in based}
    in_urls = {quote(raw), quote(raw, safe=""), quote_plus(raw)}
    return {value, repr(value)[1:-1], html.escape(value), *escaped, *based, *in_urls}


def _key_lines(value: str) -> list[str]:
    """A key of many lines gets printed indented, prefixed or cut short, so each opaque line is a secret too."""
    lines = re.split(r"\\n|[\r\n]", value)
    return [part for line in lines for part in re.findall(r"[A-Za-z\d+/=]{24,}", line)] if len(lines) > 1 else []
