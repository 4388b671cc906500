"""A run as text, with nothing left out."""

from collections.abc import Iterable, Sequence
from itertools import groupby

from ecdysis_bot.common.phrases import fenced
from ecdysis_bot.results.trajectory import Message, Trajectory


def heading(run: Trajectory) -> str:
    return f"Task {run.task_id}, " + ("unscored" if run.reward is None else f"reward {run.reward:g}")


def conversation(messages: Iterable[Message]) -> list[str]:
    """Without system messages, which mostly repeat in every run. An agent that loops would bury the rest."""
    lines, caller = [], ""
    for message in messages:
        role = "user's tool, unseen by the agent" if (message.role, caller) == ("tool", "user") else message.role
        if message.content.strip() and role != "system":
            lines.append(f"{role}{' (error)' * message.error}: {message.content.strip()}")
        lines += [f"{role} calls {call.name}({call.arguments})" for call in message.tool_calls]
        caller = role if message.tool_calls else caller
    repeats = ((line, len(list(same))) for line, same in groupby(lines))
    return [line if times == 1 else f"{line} ({times} times in a row)" for line, times in repeats]


def system_message(run: Trajectory) -> str:
    return "\n\n".join(message.content.strip() for message in run.messages if message.role == "system")


def fields(run: Trajectory) -> dict[str, str]:
    """What was asked and said, and what the grader made of it."""
    spoken = {message.content.strip() for message in run.messages}
    parts = {
        "Input": "" if run.input.strip() in spoken else run.input,
        "Conversation": "\n".join(conversation(run.messages)),
        "Output": "" if run.output.strip() in spoken else run.output,
        "Expected": run.expected,
        "Error": run.error,
        "Grader": run.feedback,
    }
    return {name: text.strip() for name, text in parts.items() if text.strip()}


def whole(run: Trajectory, system: str | bool = True) -> str:
    """A text for `system` stands in for the system message."""
    parts = {
        "Scenario, which the agent does not see": run.scenario,
        "System message": system_message(run) if system is True else system or "",
        **fields(run),
        "Ended by": run.termination_reason,
        "Scores": ", ".join(f"{name} {score:g}" for name, score in run.reward_breakdown.items()),
    }
    lines = [f"{name}:\n{text}" if "\n" in text else f"{name}: {text}" for name, text in parts.items() if text]
    return f"{heading(run)}:\n" + fenced("\n".join(lines)) if lines else f"{heading(run)}, with no trace."


def side_by_side(runs: Sequence[Trajectory], shown: Sequence[Trajectory] = (), hint: str = "") -> str:
    """Each system message is given once, and not at all if one of the runs already `shown` has it."""
    known, texts = {system_message(run) for run in shown} - {""}, []
    for run in runs:
        system = system_message(run)
        texts.append(whole(run, f"(as before{'; ' * bool(hint)}{hint})" if system in known else system))
        known |= {system} - {""}
    return "\n\n".join(texts)
