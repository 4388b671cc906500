"""Conversations, in the shapes of OpenAI, Anthropic, tau2 and Inspect."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeVar

from pydantic import ConfigDict, TypeAdapter

from ecdysis_bot.results.trajectory import Message
from ecdysis_bot.results.values import text

_Step = TypeVar("_Step")
LOOP_REPEATS = 3
_Fields = dict[str, Any]
_MESSAGES = TypeAdapter(tuple[Message, ...], config=ConfigDict(defer_build=True))
_NOT_TEXT = ("tool_use", "tool_result", "reasoning", "thinking", "redacted_thinking")


def read_messages(entries: Iterable[Any]) -> tuple[Message, ...]:
    return _MESSAGES.validate_python(list(_messages(entries, {})))


def content(value: Any) -> str:
    """The words of a message. A picture is only named, and a model's reasoning is no part of what it said."""
    if not isinstance(value, list):
        return text(value)
    return "\n".join(_part(part) for part in value if _kind(part) not in _NOT_TEXT)


def opening(messages: Sequence[Message]) -> str:
    return next((message.content for message in messages if message.role == "user" and message.content), "")


def closing(messages: Sequence[Message]) -> str:
    return next((message.content for message in reversed(messages) if message.role == "assistant"), "")


def loops(steps: Sequence[_Step]) -> list[_Step]:
    """The calls or replies that are repeated often enough to count as a loop."""
    if len(set(steps)) == len(steps):
        return []
    return [step for step, count in Counter(steps).items() if count >= LOOP_REPEATS]


def _messages(entries: Iterable[Any], calls: dict[str, _Fields]) -> Iterator[_Fields]:
    """`calls` gathers each call by its id, for its reply to find."""
    for entry in entries:
        if not isinstance(entry, dict):
            yield {"role": "", "content": text(entry)}
        elif "tool_messages" in entry:
            yield from _messages(_listed(entry["tool_messages"]), calls)
        elif (role := entry.get("role")) == "tool":
            yield _reply(entry, calls)
        else:
            said, made = entry.get("content"), entry.get("tool_calls")
            if isinstance(said, list):
                made = _listed(made) + [part for part in said if _kind(part) == "tool_use"]
                replies = [_reply(part, calls) for part in said if _kind(part) == "tool_result"]
                yield from replies
                if replies and len(replies) == len(said):
                    continue
            message: _Fields = {"role": text(role), "content": content(said), "error": entry.get("error") is True}
            if made:
                message["tool_calls"] = [_call(call, calls) for call in _listed(made)]
            yield message


def _call(call: Any, calls: dict[str, _Fields]) -> _Fields:
    if not isinstance(call, dict):
        return {"name": text(call)}
    function = call.get("function")
    named = function if isinstance(function, dict) else call
    fields = {
        "name": text(named.get("name") or function),
        "arguments": text(named.get("arguments", named.get("input"))),
        "failed": call.get("failed") is True,
    }
    if "id" in call:
        calls[str(call["id"])] = fields
    return fields


def _reply(entry: dict[str, Any], calls: dict[str, _Fields]) -> _Fields:
    said = content(entry.get("content"))
    # OpenAI's shape has no flag for a failed call, so there the reply's first word stands in.
    error = entry.get("error", entry.get("is_error", said.startswith("Error")))
    if isinstance(error, dict):
        said = said or text(error.get("message"))
    call = calls.get(str(entry.get("tool_call_id") or entry.get("tool_use_id") or entry.get("id")), {})
    call["failed"] = bool(error)
    tool = entry.get("tool") or entry.get("name") or entry.get("function") or call.get("name")
    return {"role": "tool", "content": said, "error": bool(error), "tool": text(tool)}


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, (list, tuple)) else [value] if value else []


def _kind(part: Any) -> Any:
    return part.get("type") if isinstance(part, dict) else None


def _part(part: Any) -> str:
    if _kind(part) is None:
        return text(part)
    return text(part["text"]) if "text" in part else f"[{text(part['type'])}]"
