"""Signatures: short names for why a run failed, which are the same in any task that fails the same way."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from ecdysis_bot.results.groups.masking import GAP, masked
from ecdysis_bot.results.messages import loops
from ecdysis_bot.results.trajectory import Trajectory
from ecdysis_bot.results.values import shortened

NAME_CHARACTERS = 80
EXAMPLE_CHARACTERS = 300

_STOPPED = re.compile(
    r"max|limit|error|time.?out|exceed|too.many|length|crash|abort|cancel|kill|stuck|loop|budget", re.I
)
_ORDINARY_END = re.compile(r"|(user_|agent_)?stop|end(_turn)?|done|ok|success|completed?|finish(ed)?", re.I)
_REFUSAL = re.compile(
    r"\W*(i['\u2019]?m sorry|i am sorry|sorry|i can(no|['\u2019])t|i['\u2019]?m unable|i am unable)", re.I
)
_EXCEPTION_REPR = re.compile(r"""^(\w+)\((["'])(.*)\2\)$""", re.DOTALL)
_LABEL = re.compile(r"[^\W\d]+([ -][^\W\d]+){0,2}")
_NUMBER = re.compile(r"[-+]?\d+(\.\d+)?")


class Signature(NamedTuple):
    name: str
    example: str = ""
    if_shared: bool = False
    """It may hold something special to one task, so it counts only if several tasks have it."""
    minor: bool = False
    """Never names a group alone, but can split one that is too large."""
    family: str = ""


def causes(run: Trajectory) -> dict[str, Signature]:
    """By name, the likeliest cause first. Passing runs get signatures too, which shows the harmless ones."""
    ending = list(_ending(run))
    # In a run that was stopped, a loop or a tool error is a likelier cause than what the grader found missing.
    graded, behaviour = list(_graded(run)), list(_loops_and_tool_errors(run))
    middle = behaviour + graded if ending else graded + behaviour
    found: dict[str, Signature] = {}
    for signature in (*ending, *middle, *_weak_signatures(run)):
        if (name := _short(signature.name)) in found or name == GAP:
            continue
        if len(signature.example) > 2 * EXAMPLE_CHARACTERS:
            signature = signature._replace(example=shortened(signature.example, EXAMPLE_CHARACTERS))
        found[name] = signature
    return found


def near_miss(run: Trajectory) -> str:
    """How the output differs from the expected one, where that says more than "wrong"."""
    output, expected = run.output.strip(), run.expected.strip()
    if not expected or run.error or output == expected:
        return ""
    if not output:
        return "no output"
    if isinstance(wanted := _structure(expected), dict | list):
        return _structure_miss(_structure(output), wanted)
    if _NUMBER.fullmatch(expected) and _NUMBER.fullmatch(output):
        return "right number in another form" if float(output) == float(expected) else ""
    said, wanted = _words(output), _words(expected)
    if said == wanted:
        return "right but for case or punctuation"
    # A single letter, as in multiple choice, is in most sentences.
    if (len(wanted) > 1 or wanted.isdigit()) and f" {wanted} " in f" {said} ":
        return "right answer inside other text"
    return "refused" if _REFUSAL.match(output) else ""


def _ending(run: Trajectory) -> Iterator[Signature]:
    if run.error:
        message = run.error.strip().splitlines()[-1] if run.error.startswith("Traceback") else run.error
        message = _EXCEPTION_REPR.sub(r"\1: \3", message)
        yield Signature(f"error: {masked(message, _values(run)) or GAP}", message)
    if _STOPPED.search(run.termination_reason):
        yield _ended_by(run)


def _ended_by(run: Trajectory) -> Signature:
    return Signature(f"ended by {masked(run.termination_reason) or GAP}")


def _graded(run: Trajectory) -> Iterator[Signature]:
    for finding in run.findings:
        yield Signature(finding.name, finding.detail, family=finding.family)
        if about := finding.about.strip():
            yield Signature(f"{finding.name}: {masked(about) or GAP}", finding.detail, if_shared=True, minor=True)
    if not run.findings and (complaint := masked(run.feedback, _values(run))):
        # A judge's prose is different every time, and is about its task. A short complaint can stand alone.
        words = complaint.split()
        yield Signature(complaint, run.feedback, if_shared=len(words) > 12)
        if len(words) > 12 and len(run.feedback) <= EXAMPLE_CHARACTERS:
            yield Signature(f"{' '.join(words[:5])} {GAP}", run.feedback, if_shared=True)


def _loops_and_tool_errors(run: Trajectory) -> Iterator[Signature]:
    calls = [(call.name, call.arguments) for m in run.messages if m.role != "user" for call in m.tool_calls]
    for name, arguments in loops(calls):
        yield Signature(f"loop on {name}", f"Kept calling {name} with {arguments}")
    for reply in loops([m.content for m in run.messages if m.role == "assistant" and m.content]):
        yield Signature("loop on one reply", f"Kept saying: {reply}")
    for message in run.messages:
        if message.error:
            yield Signature(f"tool error in {message.tool}" if message.tool else "tool error", message.content)


def _weak_signatures(run: Trajectory) -> Iterator[Signature]:
    # An unknown termination reason may be the harness's normal one, so it comes after the grader's reasons.
    if not _ORDINARY_END.fullmatch(run.termination_reason.strip()):
        yield _ended_by(run)
    if not run.findings and (low := sorted(name for name, score in run.reward_breakdown.items() if score < 1)):
        yield Signature(f"low {', '.join(low)}")
    if _LABEL.fullmatch(label := run.expected.strip()):
        yield Signature(f'should be "{label}"', if_shared=True, minor=True)
    if (family := run.task_id.rpartition("::")[2].partition("["))[1] and family[0]:
        yield Signature(f"in {family[0]}", if_shared=True, minor=True)


@lru_cache(maxsize=4096)
def _short(name: str) -> str:
    return shortened(name, NAME_CHARACTERS)


def _values(run: Trajectory) -> tuple[str, ...]:
    return run.task_id, run.input, run.output, run.expected


def _words(answer: str) -> str:
    return " ".join(re.findall(r"-?\d+(?:\.\d+)?|[^\W\d_]+", answer.casefold()))


def _structure(answer: str) -> Any:
    try:
        return json.loads(answer) if answer.startswith(("{", "[")) else None
    except (ValueError, RecursionError):
        return None


def _structure_miss(given: Any, wanted: Any) -> str:
    if given is None:
        return "output is not JSON"
    if isinstance(given, dict) and isinstance(wanted, dict):
        for name, value in wanted.items():
            if name not in given or given[name] != value:
                return f"{'wrong' if name in given else 'missing'} field {shortened(masked(name) or GAP, 30)}"
    return ""
