"""One run as a model reads it, in a given number of characters."""

from collections.abc import Sequence

from ecdysis_bot.common.phrases import allocate, clip, fenced
from ecdysis_bot.results.run_text import conversation, fields, heading
from ecdysis_bot.results.trajectory import Message, Trajectory


def excerpt(run: Trajectory, characters: int) -> str:
    parts = fields(run)
    sizes = allocate([len(text) for text in parts.values()], characters - 12 * len(parts) - 40 - len(run.task_id))
    lines = [
        f"{name}:\n{_conversation(run.messages, size)}" if name == "Conversation" else f"{name}: {clip(text, size)}"
        for (name, text), size in zip(parts.items(), sizes, strict=True)
    ]
    return f"{heading(run)}:\n" + fenced("\n".join(lines)) if lines else f"{heading(run)}, with no trace."


def _conversation(messages: Sequence[Message], characters: int) -> str:
    """Long tool results give way first, so that every step stays visible for as long as possible."""
    lines = conversation(messages)
    sizes = allocate([len(line) for line in lines], characters - len(lines))
    return clip("\n".join(clip(line, max(size, 160)) for line, size in zip(lines, sizes, strict=True)), characters)
