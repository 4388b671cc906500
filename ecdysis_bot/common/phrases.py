"""Counts and lists in words, and shortening text to a number of characters."""

import re
from collections.abc import Sequence


def count(number: int, noun: str = "task") -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def some(names: Sequence[str], limit: int = 5) -> str:
    more = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + more


def fenced(text: str, language: str = "") -> str:
    """A code block, in a fence longer than any that the text holds."""
    fence = "`" * (1 + max(map(len, re.findall("``+", text)), default=2))
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"


def clip(text: str, characters: int) -> str:
    """Keeps both ends: the start says what was asked, the end what came of it."""
    if len(text) <= characters:
        return text
    gap = f" [... {len(text) - characters} characters left out ...] "
    kept = max(0, characters - len(gap))
    return text[: kept - kept // 3] + gap + text[len(text) - kept // 3 :] if kept else text[: max(0, characters)]


def allocate(wanted: Sequence[int], room: int) -> list[int]:
    """Short texts get all they want, and the long ones split what is left evenly."""
    given = [0] * len(wanted)
    for served, index in enumerate(sorted(range(len(wanted)), key=wanted.__getitem__)):
        given[index] = min(wanted[index], max(0, room) // (len(wanted) - served))
        room -= given[index]
    return given
