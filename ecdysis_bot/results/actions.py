"""The tool calls that a task expects, set against those that were made."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import msgspec

from ecdysis_bot.results.trajectory import Finding, Message
from ecdysis_bot.results.values import shown, text

# Older results do not say which tools change something, so the name has to tell.
_READS = re.compile(
    r"(kb_)?(get|find|search|list|check|look_?up|read|query|fetch|view|grep|can|calculate|think|done|run_speed_test)(_|$)",
    re.IGNORECASE,
)
_HANDS_OVER = "transfer_to_human"


class ToolUse(NamedTuple):
    name: str
    arguments: dict[str, Any]
    role: str = "assistant"
    compared: Sequence[str] | None = None
    """The arguments that matter. None means all."""
    refused: bool = False
    ignores_extra_keys: bool = False
    """The tool reads the objects in its arguments into fixed shapes."""

    def differences(self, call: "ToolUse") -> list[str]:
        names = call.arguments if self.compared is None else self.compared
        return [name for name in names if self.arguments.get(name) != self.as_read(call, name)]

    def as_read(self, call: "ToolUse", name: str) -> Any:
        """What the tool takes from one of the call's arguments."""
        given = call.arguments.get(name)
        return _trimmed(given, self.arguments.get(name)) if self.ignores_extra_keys else given

    def __str__(self) -> str:
        return f"{self.name}({', '.join(f'{name}={text(value)}' for name, value in self.arguments.items())})"


def _trimmed(given: Any, expected: Any) -> Any:
    """Without the keys that the expected objects lack."""
    if isinstance(given, dict) and isinstance(expected, dict) and expected:
        return {key: _trimmed(value, expected[key]) for key, value in given.items() if key in expected}
    if isinstance(given, list) and isinstance(expected, list) and expected:
        return [_trimmed(item, expected[min(place, len(expected) - 1)]) for place, item in enumerate(given)]
    return given


@lru_cache(maxsize=1024)
def is_look_up(tool: str) -> bool:
    return bool(_READS.match(tool))


def compare_actions(expected: Sequence[ToolUse], messages: Sequence[Message]) -> list[Finding]:
    """Missed and wrong calls in the task's order, then unexpected ones."""
    made = list(_calls(messages, {action.name for action in expected}))
    missed = []
    for action in expected:
        accepted = (call for call in made if call.name == action.name and not call.refused)
        if same := next((call for call in accepted if not action.differences(call)), None):
            made.remove(same)
        else:
            missed.append(action)
    alone = all(message.role != "user" for message in messages)
    findings = []
    for action in missed:
        near = [call for call in made if call.name == action.name]
        if call := min(near, key=lambda call: (call.refused, len(action.differences(call))), default=None):
            made.remove(call)
        findings.append(_wrong(action, call) if call else _never(action, alone))
    return findings + [
        _mistake("unexpected call to", call, detail=f"Called {call}, which the task does not expect.")
        for call in made
        if call.role == "assistant" and not (call.refused or is_look_up(call.name) or _HANDS_OVER in call.name)
    ]


def _calls(messages: Sequence[Message], expected: set[str]) -> Iterator[ToolUse]:
    """Those to the `expected` tools, and the agent's other calls that change something."""
    for message in messages:
        for call in message.tool_calls:
            if call.name in expected or (message.role == "assistant" and not is_look_up(call.name)):
                yield ToolUse(call.name, _arguments(call.arguments), message.role, refused=call.failed)


def _arguments(written: str) -> dict[str, Any]:
    try:
        return dict(msgspec.json.decode(written or "{}"))
    except (TypeError, ValueError):
        return {"arguments": written}


def _never(action: ToolUse, alone: bool) -> Finding:
    """An agent that works `alone` has the user's tools too."""
    if action.role == "user" and not alone:
        return _mistake("user not led to", action, detail=f"The user was never led to call {action}.")
    return _mistake("missed call to", action, detail=f"Never made the expected call {action}.")


def _wrong(action: ToolUse, call: ToolUse) -> Finding:
    if not (names := action.differences(call)):
        return _mistake("tool refused", action, detail=f"The expected call {action} ended in an error.")
    values = "; ".join(
        f"{name} was {shown(action.as_read(call, name), 300)}, expected {shown(action.arguments.get(name), 300)}"
        for name in names
    )
    return _mistake("wrong arguments to", action, about=names[0], detail=f"In {action.name}, {values}.")


def _mistake(kind: str, call: ToolUse, detail: str, about: str = "") -> Finding:
    return Finding(name=f"{kind} {call.name}", family=f"{kind} various tools", about=about, detail=detail)


def not_said(fact: str) -> Finding:
    return Finding(name="did not tell the user a required fact", detail=f"Never told the user {shown(fact, 200)}.")


def in_words(findings: Sequence[Finding]) -> str:
    return "\n".join(finding.detail for finding in findings)
