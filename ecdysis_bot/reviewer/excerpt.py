"""One run as a model reads it, in a given number of characters."""

from collections.abc import Sequence

from ecdysis_bot.common.phrases import allocate, clip, fenced
from ecdysis_bot.results.trajectory import Message, Trajectory


def excerpt(run: Trajectory, characters: int) -> str:
    spoken = {message.content.strip() for message in run.messages}
    fields = {
        "Input": "" if run.input.strip() in spoken else run.input,
        "Conversation": "\n".join(_lines(run.messages)),
        "Output": "" if run.output.strip() in spoken else run.output,
        "Expected": run.expected,
        "Error": run.error,
        "Grader": run.feedback,
    }
    fields = {name: text.strip() for name, text in fields.items() if text.strip()}
    sizes = allocate([len(text) for text in fields.values()], characters - 12 * len(fields) - 40 - len(run.task_id))
    lines = [
        f"{name}:\n{_conversation(run.messages, size)}" if name == "Conversation" else f"{name}: {clip(text, size)}"
        for (name, text), size in zip(fields.items(), sizes, strict=True)
    ]
    heading = f"Task {run.task_id}, reward {run.reward:g}"
    return f"{heading}:\n" + fenced("\n".join(lines)) if lines else f"{heading}, with no trace."


def _lines(messages: Sequence[Message]) -> list[str]:
    """System messages are left out: they repeat in every run, and come from files that are shown once."""
    lines = []
    for message in messages:
        if message.content.strip() and message.role != "system":
            lines.append(f"{message.role}{' (error)' * message.error}: {message.content.strip()}")
        lines += [f"{message.role} calls {call.name}({call.arguments})" for call in message.tool_calls]
    return lines


def _conversation(messages: Sequence[Message], characters: int) -> str:
    """Long tool results give way first, so that every step stays visible for as long as possible."""
    lines = _lines(messages)
    sizes = allocate([len(line) for line in lines], characters - len(lines))
    return clip("\n".join(clip(line, max(size, 160)) for line, size in zip(lines, sizes, strict=True)), characters)
