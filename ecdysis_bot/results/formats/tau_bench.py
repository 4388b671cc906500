"""The first tau-bench: a list of runs, each with its task."""

from collections.abc import Iterator
from typing import Any

from msgspec import Raw, Struct, field

from ecdysis_bot.results.actions import ToolUse, compare_actions, in_words, is_look_up, not_said
from ecdysis_bot.results.choices import Choices
from ecdysis_bot.results.document import Document
from ecdysis_bot.results.messages import closing, opening, read_messages
from ecdysis_bot.results.problems import at
from ecdysis_bot.results.trajectory import Trajectory
from ecdysis_bot.results.values import number, numbers, task_name, text


class _Action(Struct):
    name: str
    kwargs: dict[str, Any] = {}


class _Task(Struct):
    actions: list[_Action] = []


class _Checks(Struct):
    r_actions: Any = None
    r_outputs: Any = None
    outputs: dict[str, Any] = {}


class _Grade(Struct):
    info: _Checks = field(default_factory=_Checks)


class _Info(Struct):
    task: _Task | None = None
    reward_info: _Grade | None = None
    user_cost: float | None = None
    error: Any = None


class _Run(Struct):
    task_id: Any
    traj: list[Any]
    reward: Any = None
    trial: int | None = None
    info: _Info = field(default_factory=_Info)


def read(document: Document, runs: list[Raw], choices: Choices) -> Iterator[Trajectory]:
    for position, raw in enumerate(runs, 1):
        with at(f"run {position}"):
            yield _trajectory(document.part(raw, _Run), choices)


def _trajectory(run: _Run, choices: Choices) -> Trajectory:
    task, info, messages = task_name(run.task_id), run.info, read_messages(run.traj)
    checks = (info.reward_info or _Grade()).info
    breakdown = numbers({"r_actions": checks.r_actions, "r_outputs": checks.r_outputs})
    findings = []
    if info.task:
        expected = [ToolUse(action.name, action.kwargs) for action in info.task.actions if not is_look_up(action.name)]
        findings = compare_actions(expected, messages)
    findings += [not_said(fact) for fact, said in checks.outputs.items() if not said]
    return Trajectory(
        task_id=task,
        reward=number(choices.score({"reward": run.reward, **breakdown}, task, "reward"), "the reward"),
        trial=run.trial,
        input=opening(messages),
        output=closing(messages),
        feedback=in_words(findings),
        findings=tuple(findings),
        messages=messages,
        reward_breakdown=breakdown,
        # The grader runs only when the conversation ends by itself.
        termination_reason="max_steps" if info.task and not info.reward_info else "",
        error=text(info.error),
        cost=info.user_cost,
    )
