"""The harness's files as a request shows them: those that matter first, and as many whole ones as fit."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import PurePosixPath

from ecdysis_bot.common.files import is_prose
from ecdysis_bot.common.phrases import allocate, clip, fenced
from ecdysis_bot.results.trajectory import Trajectory

SHORTEST_FILE = 900
LEADING_SHARE, MOST_LEADING = 2 / 3, 8
"""So many of the files that matter are shown even if they have to be cut, in this share of the room at least."""
NAMES_SHARE = 0.2


def mentioned(texts: Mapping[str, str], runs: Sequence[Trajectory]) -> list[str]:
    """The files that the runs' errors and feedback name, or that define a tool which they call."""
    clues = " ".join(f"{run.feedback[:2000]} {run.error[-2000:]}" for run in runs)
    tools = {call.name for run in runs for message in run.messages for call in message.tool_calls}
    return [
        path
        for path, text in texts.items()
        if (name := PurePosixPath(path)).name in clues
        or f" {name.stem} " in clues
        or (tools and tools.intersection([name.stem, *re.findall(r"\b(?:def|function|func|fn) (\w+)", text)]))
    ]


def harness_view(texts: Mapping[str, str], may_edit: Callable[[str], bool], blamed: Iterable[str], room: int) -> str:
    """`blamed` names a file once for each sign that it is involved in the failures."""
    signs = Counter(blamed)

    def label(path: str) -> str:
        return f"{path} ({'editable' if may_edit(path) else 'read-only'})"

    def is_prompt(path: str) -> bool:
        return is_prose(path) or "prompt" in path.lower()

    def size(path: str) -> int:
        return len(texts[path]) + len(path) + 30

    paths = sorted(texts, key=lambda path: (-signs[path], not is_prompt(path), not may_edit(path), len(texts[path])))
    given = {path: size(path) for path in paths}
    names_room = min(int(room * NAMES_SHARE), sum(len(label(path)) + 2 for path in paths))
    if sum(given.values()) > room:
        leading = [path for path in paths if signs[path] or is_prompt(path)]
        given = _shares(given, leading, room - names_room)
    parts = [
        f"{label(path)}:\n{fenced(clip(texts[path], given[path] - len(path) - 30))}" for path in paths if path in given
    ]
    if others := sorted(texts.keys() - given.keys()):
        parts.append(f"Other files: {clip(', '.join(map(label, others)), names_room)}")
    return "\n\n".join(["## The harness", *parts]) if parts else ""


def _shares(sizes: Mapping[str, int], leading: Sequence[str], room: int) -> dict[str, int]:
    reserved = int(room * LEADING_SHARE)
    leading = leading[: max(1, min(MOST_LEADING, reserved // SHORTEST_FILE))]
    reserved = min(reserved, sum(sizes[path] for path in leading))
    given: dict[str, int] = {}
    for path, size in sizes.items():
        if path not in leading and size <= room - reserved:
            given[path], room = size, room - size
    shares = allocate([sizes[path] for path in leading], room)
    given |= zip(leading, shares, strict=True)
    left, next_path = room - sum(shares), next((path for path in sizes if path not in given), None)
    return given | {next_path: left} if next_path and left >= SHORTEST_FILE else given
