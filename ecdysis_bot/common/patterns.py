"""Gitignore-style patterns, as the config uses them."""

import posixpath
import re
from collections.abc import Iterable

from pathspec import GitIgnoreSpec

from ecdysis_bot.common.errors import UsageError

_GLOB = re.compile(r"[*?\[\\]")


class Patterns:
    """Matches `/`-separated paths. With `folder`, patterns are relative to it and paths to the repository."""

    def __init__(self, patterns: Iterable[str], folder: str = "") -> None:
        self.lines = [_anchored(pattern, folder) for pattern in patterns]
        try:
            self._spec = GitIgnoreSpec.from_lines(self.lines)
        except ValueError as error:
            raise UsageError(f"{error}. Write paths in the config as in .gitignore, with forward slashes.") from None

    def __contains__(self, path: str) -> bool:
        return not path.startswith("../") and self._spec.match_file(path)

    def roots(self) -> list[str]:
        """Paths under which all matches lie, so that git need not list the rest. "." is everything."""
        wanted = (line.strip("/").split("/") for line in self.lines if not line.startswith("!"))
        return sorted({"/".join(_literal_start(parts)) or "." for parts in wanted})


def _literal_start(parts: list[str]) -> list[str]:
    return parts[: next((index for index, part in enumerate(parts) if _GLOB.search(part)), len(parts))]


def _anchored(pattern: str, folder: str) -> str:
    negation, body = ("!", pattern[1:]) if pattern.startswith("!") else ("", pattern)
    if body in (".", "./"):
        body = "/**"
    if "/" not in body.rstrip("/"):
        body = f"**/{body}"
    literal_folder = _GLOB.sub(r"\\\g<0>", folder)
    joined = posixpath.normpath(posixpath.join("/", literal_folder, body.lstrip("/")))
    return negation + joined + "/" * body.endswith("/")
