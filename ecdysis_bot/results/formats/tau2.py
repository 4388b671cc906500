"""tau2-bench: one file with every simulation, or a header with a file for each beside it."""

from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Raw, Struct, field

from ecdysis_bot.results.actions import ToolUse, compare_actions, in_words, is_look_up, not_said
from ecdysis_bot.results.choices import Choices
from ecdysis_bot.results.document import NULL, Document, Landmark
from ecdysis_bot.results.formats import tau2_turns
from ecdysis_bot.results.messages import closing, opening, read_messages
from ecdysis_bot.results.problems import Unreadable, at
from ecdysis_bot.results.records import INFRASTRUCTURE_ERROR
from ecdysis_bot.results.sources import Source
from ecdysis_bot.results.trajectory import Finding, Message, Trajectory
from ecdysis_bot.results.values import number, numbers, task_name, text, total


class _Action(Struct):
    name: str
    arguments: dict[str, Any] | None = None
    requestor: str = "assistant"
    compare_args: list[str] | None = None


class _ActionCheck(Struct):
    action: _Action
    tool_type: str | None = None


class _Check(Struct):
    met: bool | None = None
    info: Any = None
    nl_assertion: Any = None
    justification: Any = None
    env_assertion: dict[str, Any] = {}


class _Grade(Struct):
    reward: Any = None
    reward_breakdown: dict[str, Any] | None = None
    db_check: dict[str, Any] | None = None
    action_checks: list[_ActionCheck] | None = None
    communicate_checks: list[_Check] | None = None
    nl_assertions: list[_Check] | None = None
    env_assertions: list[_Check] | None = None


class _Simulation(Struct):
    task_id: Landmark
    id: Any = None
    start_time: Any = None
    trial: int | None = None
    termination_reason: str | None = None
    duration: float | None = None
    agent_cost: float | None = None
    user_cost: float | None = None
    reward_info: Raw = NULL
    messages: Raw = NULL
    ticks: Raw = NULL
    info: Raw = NULL
    policy: Raw = NULL


class Run(Struct):
    # A summary that only counts its simulations is no run, and no error either.
    simulations: list[_Simulation] | float | str | None = None
    simulation_index: Raw = NULL
    info: Raw = NULL
    tasks: Raw = NULL


class _Setting(Struct):
    domain_name: str = ""
    llm: str | None = None
    policy: str | None = None


class _Info(Struct):
    environment_info: _Setting = field(default_factory=_Setting)
    agent_info: _Setting = field(default_factory=_Setting)


class _Criteria(Struct):
    actions: list[_Action] | None = None


class _Task(Struct):
    id: Any = None
    ticket: Any = None
    user_scenario: Raw = NULL
    evaluation_criteria: _Criteria | None = None


_POLICY_ONLY = "(tau2 records only the policy.)"
_WORDS = {"COMMUNICATE", "NL_ASSERTION"}
_GRADE, _NOTES = _Grade | None, dict[str, Any] | None


def read_run(source: Source, document: Document, run: Run, choices: Choices) -> Iterator[Trajectory]:
    info = document.part(run.info, _Info | None) or _Info()
    tasks = {text(task.id): task for task in document.part(run.tasks, list[_Task] | None) or ()}
    count = 0
    for count, (origin, holder, simulation) in enumerate(_simulations(source, document, run), 1):
        with at(f"simulation {count}" if origin is source else origin.name):
            yield from _read(origin, holder, simulation, choices, info, tasks)
    if count < (listed := len(document.part(run.simulation_index, list[Raw] | None) or ())):
        raise Unreadable(f"it lists {listed} simulations, but only {count} are there. Copy the whole run's folder.")


def read_simulation(source: Source, document: Document, choices: Choices) -> Iterator[Trajectory]:
    return _read(source, document, document.read(_Simulation), choices, _Info(), {})


def read_list(source: Source, document: Document, choices: Choices) -> Iterator[Trajectory]:
    """Some people publish the simulations alone."""
    return read_run(source, document, Run(document.read(list[_Simulation])), choices)


def _simulations(source: Source, document: Document, run: Run) -> Iterator[tuple[Source, Document, _Simulation]]:
    if isinstance(run.simulations, list) and run.simulations:
        yield from ((source, document, simulation) for simulation in run.simulations)
        return
    for part in source.sources.files(source.path.parent / "simulations", "*.json"):
        with at(part.name):
            holder = Document.open(part)
            yield part, holder, holder.read(_Simulation)


def _read(
    source: Source, document: Document, run: _Simulation, choices: Choices, info: _Info, tasks: dict[str, _Task]
) -> Iterator[Trajectory]:
    name = task_name(run.task_id.value)
    if run.id and source.sources.is_copy(source, text(run.id), name, run.trial, text(run.start_time)):
        return
    task_id, task = choices.task(name, info.environment_info.domain_name), tasks.get(name) or _Task()
    if not choices.admits("provider", task_id, info.agent_info.llm or ""):
        return
    grade = document.part(run.reward_info, _GRADE) or _Grade()
    breakdown = numbers(grade.reward_breakdown or {})
    scores = {} if grade.reward is None else {"reward": grade.reward, **breakdown}
    reward = number(choices.score(scores, task_id, "reward"), "the reward")
    if reward is None and grade.reward == 0 and not breakdown:
        reward = 0.0  # A run that was stopped has no components, and fails them all.
    lost = {component for component, score in breakdown.items() if score < 1}
    expected = _expected(grade, task, by_action="ACTION" in lost)
    if choices.brief:
        turns = tau2_turns.in_brief(document, run.messages, {action.name for action in expected or ()})
    else:
        turns = tau2_turns.whole(document, run.messages)
    messages = read_messages(turns or tau2_turns.spoken(document, run.ticks))
    findings = _findings(grade, lost, [] if expected is None else compare_actions(expected, messages))
    scenario = ""
    if not choices.brief:
        scenario = _in_words(msgspec.json.decode(task.user_scenario))
        policy = text(document.part(run.policy, Any)) or info.environment_info.policy
        if policy and messages and messages[0].role != "system":
            messages = (Message(role="system", content=f"{_POLICY_ONLY}\n{policy}"), *messages)
    yield Trajectory(
        task_id=task_id,
        reward=None if run.termination_reason == INFRASTRUCTURE_ERROR else reward,
        trial=run.trial,
        input=opening(messages) or text(task.ticket),
        scenario=scenario,
        output=closing(messages),
        feedback=in_words(findings),
        findings=tuple(findings),
        messages=messages,
        reward_breakdown=breakdown,
        termination_reason=run.termination_reason or "",
        error=text((document.part(run.info, _NOTES) or {}).get("error")),
        cost=total(run.agent_cost, run.user_cost),
        seconds=run.duration,
    )


def _in_words(scenario: Any) -> str:
    if isinstance(scenario, dict):
        return "\n".join(filter(None, (_in_words(part) for name, part in scenario.items() if name != "domain")))
    return text(scenario).strip()


def _expected(grade: _Grade, task: _Task, by_action: bool) -> list[ToolUse] | None:
    """The calls that the reward depends on. None if the results do not say.

    A check by action compares the calls as they were written, look-ups included. The database sees only their effect.
    """
    criteria = task.evaluation_criteria
    if grade.reward is None or not (grade.action_checks or grade.db_check or criteria):
        return None
    checks = grade.action_checks or [_ActionCheck(action) for action in (criteria and criteria.actions) or ()]
    return [
        ToolUse(
            check.action.name,
            check.action.arguments or {},
            check.action.requestor,
            check.action.compare_args,
            ignores_extra_keys=not by_action,
        )
        for check in checks
        if by_action or check.tool_type == "write" or (check.tool_type != "read" and not is_look_up(check.action.name))
    ]


def _findings(grade: _Grade, lost: set[str], calls: list[Finding]) -> list[Finding]:
    """Those of the components that cost the reward come first."""
    state = [_bad_state(check.env_assertion) for check in grade.env_assertions or () if not check.met]
    if "DB" in lost and not calls:
        state.append(Finding(name="wrong final database", detail="The database did not end as the task expects."))
    unsaid = [not_said(check.info) for check in grade.communicate_checks or () if not check.met]
    unmet = [_unmet(check) for check in grade.nl_assertions or () if not check.met]
    if lost == {"NL_ASSERTION"}:
        return unmet + unsaid + calls + state
    return unsaid + unmet + calls + state if lost and lost <= _WORDS else calls + state + unsaid + unmet


def _bad_state(assertion: dict[str, Any]) -> Finding:
    name = text(assertion.get("func_name"))
    return Finding(name=f"failed {name}", detail=f"The final state failed {name} {text(assertion.get('arguments'))}.")


def _unmet(check: _Check) -> Finding:
    return Finding(
        name="judge's assertion not met", detail=f"Not met: {check.nl_assertion} {text(check.justification)}"
    )
