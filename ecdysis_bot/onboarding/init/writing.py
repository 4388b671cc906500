"""Puts a config and its files on disk, without replacing anything of the user's."""

import hashlib
import json
import os
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ecdysis_bot.common.errors import EcdysisError
from ecdysis_bot.config import CONFIG_NAME, Config

_CHECKSUM_LINE = "# init refreshes this file for as long as nobody edits it. Checksum: "


def config_text(config: Config, template: str = CONFIG_NAME) -> str:
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        trim_blocks=True,
        undefined=StrictUndefined,
        keep_trailing_newline=True,
    )
    templates.filters["toml"] = _toml
    return templates.get_template(f"{template}.jinja").render(dict(config))


def with_checksum(text: str) -> str:
    """With a last line that shows later whether a person has changed the text."""
    return f"{text}{_CHECKSUM_LINE}{hashlib.sha256(text.encode()).hexdigest()[:12]}\n"


def write_unless_theirs(path: Path, text: str) -> bool:
    """Whether the file was written. A file is replaced only if its checksum shows that nobody edited it."""
    try:
        if os.path.lexists(path):
            old = path.read_text("utf-8", errors="replace") if path.is_file() else ""
            if old == text or old != with_checksum(old.rpartition(_CHECKSUM_LINE)[0]):
                return False
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise EcdysisError(f"{path} cannot be written: {error.strerror}. Mend that and run init again.") from None
    return True


def _toml(value: str | tuple[str, ...]) -> str:
    """JSON's strings are valid TOML, but a command reads better without escapes."""
    if not isinstance(value, str):
        items = [_toml(item) for item in value]
        return f"[{', '.join(items)}]" if sum(map(len, items)) < 70 else "[\n    " + ",\n    ".join(items) + ",\n]"
    if "'''" in value or not value.replace("\n", "").isprintable() or not {'"', "\\", "\n"} & set(value):
        return json.dumps(value, ensure_ascii=False)
    return f"'''\n{value}\n'''" if "\n" in value or "'" in value else f"'{value}'"
