"""Whether a text, such as a prompt in a trace, comes from given files."""

import re
from collections.abc import Iterable

SHORTEST_LINE = 30
"""Shorter lines match by chance."""


def _squeezed(text: str) -> str:
    """Code may quote, indent and wrap a text."""
    return re.sub(r"\\n|\W+", "", text)


def lines_of(text: str) -> set[str]:
    return {line for line in map(_squeezed, text.splitlines()) if len(line) >= SHORTEST_LINE}


def found_in(lines: Iterable[str], source: str) -> set[str]:
    squeezed = _squeezed(source)
    return {line for line in lines if line in squeezed}


def is_copied_from(text: str, source: str) -> bool:
    """All but a few lines of it."""
    lines = lines_of(text)
    return text in source or sum(map(len, found_in(lines, source))) > 0.95 * sum(map(len, lines))
