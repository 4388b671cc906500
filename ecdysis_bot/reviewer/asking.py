"""Asking for JSON where the round can do without an answer."""

from functools import partial
from typing import TypeVar

from pydantic import BaseModel

from ecdysis_bot.llm.chat import ChatMessage, Unusable
from ecdysis_bot.llm.model import Chat, Model

T = TypeVar("T", bound=BaseModel)


def ask_for(model: Model, chat: Chat, shape: type[T]) -> T | None:
    """An unusable reply is asked for once more, with the reason."""
    try:
        return model.ask(chat, shape).parsed(shape)
    except Unusable as problem:
        again = partial(_with_reason, chat, str(problem))
    try:
        return model.ask(again, shape).parsed(shape)
    except Unusable:
        return None


def _with_reason(chat: Chat, problem: str, room: int) -> list[ChatMessage]:
    *start, last = chat(room)
    return [*start, last.replace(content=f"{last.content}\n\nYour last reply could not be used. {problem}")]
