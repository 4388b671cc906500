"""Failures grouped by the causes that their diagnoses name."""

from collections.abc import Sequence
from typing import get_args

from pydantic import ConfigDict

from ecdysis_bot.common.frozen import Frozen
from ecdysis_bot.common.phrases import allocate, clip
from ecdysis_bot.common.progress import step
from ecdysis_bot.common.prompting import prompt
from ecdysis_bot.llm.chat import ChatMessage
from ecdysis_bot.llm.model import Model
from ecdysis_bot.record.group import Diagnosis, Fault, GroupSummary
from ecdysis_bot.report.text import one_line
from ecdysis_bot.reviewer.asking import ask_for
from ecdysis_bot.reviewer.brief import note

LONGEST_KEY = 240


class _Cause(Frozen):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    cause: str
    tasks: tuple[str, ...]


class Causes(Frozen):
    groups: tuple[_Cause, ...]


def group_by_cause(
    model: Model, diagnoses: Sequence[Diagnosis], signatures: Sequence[GroupSummary], earlier: Sequence[str] = ()
) -> list[GroupSummary]:
    """A task with two causes is in two groups. One that gets none stays in its group by signature.

    `earlier` are the last round's causes, whose words are kept so that rounds can be compared.
    """
    fixable = {diagnosis.task: diagnosis for diagnosis in diagnoses if diagnosis.fault == "harness"}
    named = [(diagnosis.cause, [task]) for task, diagnosis in fixable.items()]
    if len(fixable) > 1:
        with step("Grouping the failures by cause"):
            answer = ask_for(model, lambda room: _chat(list(fixable.values()), signatures, earlier, room), Causes)
        named = [(each.cause, [t for t in each.tasks if t in fixable]) for each in (answer.groups if answer else ())]
    by_cause = [_group(cause, tasks) for cause, tasks in named if tasks and cause.strip()]
    set_apart = [
        _group(diagnosis.cause, [diagnosis.task], fault)
        for fault in get_args(Fault)[1:]
        for diagnosis in diagnoses
        if diagnosis.fault == fault
    ]
    placed = {task for group in (*by_cause, *set_apart) for task in group.tasks}
    unplaced = {task for group in signatures for task in group.tasks} - placed
    by_signature = [rest for group in signatures if (rest := group.among(unplaced)).tasks]
    return [*sorted(by_cause, key=lambda group: -group.failures), *by_signature, *set_apart]


def _group(cause: str, tasks: Sequence[str], fault: Fault = "harness") -> GroupSummary:
    distinct = tuple(dict.fromkeys(tasks))
    key = one_line(cause, LONGEST_KEY).rstrip(".")
    return GroupSummary(key=key, tasks=distinct, failures=len(distinct), recurring=len(distinct) > 1, fault=fault)


def _chat(
    diagnoses: Sequence[Diagnosis], signatures: Sequence[GroupSummary], earlier: Sequence[str], room: int
) -> list[ChatMessage]:
    signs = {task: group.key for group in signatures for task in group.tasks}
    lines = [f"{note(diagnosis)} Sign: {signs.get(diagnosis.task, 'none')}" for diagnosis in diagnoses]
    sizes = allocate([len(line) for line in lines], room * 3 // 4 - len(lines))
    task = prompt(
        "reviewer/causes",
        diagnoses="\n".join(map(clip, lines, sizes)),
        earlier=clip("\n".join(f"- {cause}" for cause in earlier), room // 10) or "(none)",
    )
    return [
        ChatMessage(role="system", content=prompt("reviewer/diagnosis_system")),
        ChatMessage(role="user", content=task),
    ]
