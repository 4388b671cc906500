"""How every request of a round starts. It is the same for each role and the editor, so that servers can cache it."""

from ecdysis_bot.common.prompting import prompt
from ecdysis_bot.llm.chat import ChatMessage

BRIEF_SHARE, LONGEST_BRIEF = 0.55, 200_000
"""Every step sends the brief again, so it does not grow with a very large context. The tools reach the rest."""


def brief_size(room: int) -> int:
    return min(int(room * BRIEF_SHARE), LONGEST_BRIEF)


def opening(brief: str, task: str, system: str = "agent/system") -> list[ChatMessage]:
    return [
        ChatMessage(role="system", content=prompt(system)),
        ChatMessage(role="user", content=brief),
        ChatMessage(role="user", content=task),
    ]
