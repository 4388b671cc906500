"""The conversation of a tau2 simulation: whole, in brief, or pieced together from a voice run."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import groupby
from typing import Any, TypedDict

import msgspec
from msgspec import Raw, Struct

from ecdysis_bot.results.actions import is_look_up
from ecdysis_bot.results.document import NULL, Document
from ecdysis_bot.results.messages import LOOP_REPEATS, loops
from ecdysis_bot.results.values import text


class RawMessage(TypedDict, total=False):
    id: Any
    role: Any
    content: Any
    tool_calls: Any
    tool_messages: Any
    error: Any


class _RawCall(Struct, gc=False):
    id: str | int | None = None
    name: str = ""
    arguments: Raw = NULL


class _RawTurn(Struct, gc=False, omit_defaults=True):
    id: str | int | None = None
    role: Any = None
    content: Raw = NULL
    tool_calls: list[_RawCall] | None = None
    tool_messages: Any = None
    error: Any = None


class _Tick(Struct):
    agent_chunk: RawMessage | None = None
    user_chunk: RawMessage | None = None
    agent_tool_calls: list[Any] | None = None
    user_tool_calls: list[Any] | None = None
    agent_tool_results: list[RawMessage] | None = None
    user_tool_results: list[RawMessage] | None = None


_TURNS, _RAW_TURNS, _TICKS = list[RawMessage] | None, list[_RawTurn] | None, list[_Tick] | None


def whole(document: Document, messages: Raw) -> list[RawMessage]:
    return document.part(messages, _TURNS) or []


def in_brief(document: Document, messages: Raw, tools: Collection[str]) -> list[RawMessage]:
    """The opening, the end, errors, the start of loops, and calls that change something or go to one of `tools`.

    Nothing else bears on a signature, and it is most of the text, so it is never decoded.
    """
    turns: list[_RawTurn] = document.part(messages, _RAW_TURNS) or []
    failed = {turn.id for turn in turns if turn.error}
    agent = [turn for turn in turns if turn.role == "assistant"]
    calls = [(call.name, bytes(call.arguments)) for turn in agent for call in turn.tool_calls or ()]
    said = [words for turn in agent if (words := bytes(turn.content)) not in (b"null", b'""')]
    looped_calls, looped_words = set(loops(calls)), set(loops(said))
    repeats: dict[tuple[str, bytes], int] = defaultdict(int)

    def matters(call: _RawCall, by_agent: bool) -> bool:
        if call.name in tools or call.id in failed:
            return True
        if by_agent and looped_calls and (step := (call.name, bytes(call.arguments))) in looped_calls:
            repeats[step] += 1
            return repeats[step] <= LOOP_REPEATS
        return by_agent and not is_look_up(call.name)

    for turn in turns:
        if turn.tool_calls:
            turn.tool_calls = [call for call in turn.tool_calls if matters(call, turn.role == "assistant")]
    ends = set(map(id, [*turns[:2], *agent[-1:]]))
    kept = [
        turn
        for turn in turns
        if turn.tool_calls
        or turn.error
        or turn.tool_messages
        or id(turn) in ends
        or (looped_words and bytes(turn.content) in looped_words)
    ]
    return whole(document, Raw(msgspec.json.encode(kept)))


def spoken(document: Document, ticks: Raw) -> Iterator[RawMessage]:
    """A voice run comes in slices of a moment each. A speaker's slices are joined until something else happens."""
    turns: list[RawMessage] = []
    for tick in document.part(ticks, _TICKS) or ():
        for role, chunk, calls, replies in (
            ("user", tick.user_chunk, tick.user_tool_calls, tick.user_tool_results),
            ("assistant", tick.agent_chunk, tick.agent_tool_calls, tick.agent_tool_results),
        ):
            if chunk and chunk.get("content"):
                turns.append({"role": role, "content": chunk["content"]})
            if calls:
                turns += [{"role": role, "tool_calls": calls}, *(replies or ())]
    for speaker, slices in groupby(turns, lambda turn: turn.keys() == {"role", "content"} and turn["role"]):
        if speaker:
            yield {"role": speaker, "content": "".join(text(piece["content"]) for piece in slices)}
        else:
            yield from slices
