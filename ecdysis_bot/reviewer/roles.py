"""What each role is given, and asked to do."""

import re
from dataclasses import dataclass
from typing import ClassVar

from pydantic import BaseModel

from ecdysis_bot.agent.loop import Limits
from ecdysis_bot.agent.opening import brief_size, opening
from ecdysis_bot.agent.result import Tool
from ecdysis_bot.agent.sources import Sources
from ecdysis_bot.agent.tools import ReadingTools
from ecdysis_bot.common.prompting import prompt
from ecdysis_bot.llm.chat import ChatMessage, Reply
from ecdysis_bot.record.spec import Spec
from ecdysis_bot.reviewer.brief import Brief

_NO_DISPUTE = re.compile(r"^\W*Disputed\W*(nothing|none)\W*\Z", re.IGNORECASE | re.MULTILINE)


@dataclass(frozen=True)
class Roles:
    brief: Brief
    sources: Sources
    limits: Limits
    """Of one turn."""
    skills: bool = False
    request: str = ""
    """What a person asked to have changed in the previous spec."""

    brief_type: ClassVar[type[Brief]] = Brief
    investigates: ClassVar[bool] = True
    """Whether the model has tools, and reads the finished diff."""

    def tools(self) -> dict[str, Tool]:
        return ReadingTools(self.sources).by_name() if self.investigates else {}

    def opening(self, room: int, discussion: str, task: str) -> list[ChatMessage]:
        return opening(self.sources.brief(brief_size(room)), f"{discussion}\n\n## Your turn\n\n{task}".lstrip())

    def task(self, name: str, words: int) -> str:
        skills = prompt("reviewer/skills") if self.skills else "an empty list."
        return prompt(f"reviewer/{name}", words=words, skills=skills, steps=self.limits.steps - 1)

    def max_tokens(self, name: str, retry: bool) -> int | None:
        """None, since a limit would have to allow for reasoning."""
        return None

    def is_settled(self, engineer_said: str) -> bool:
        return bool(_NO_DISPUTE.search(engineer_said))

    def spec_shape(self) -> type[BaseModel]:
        return Spec

    def read_spec(self, reply: Reply) -> Spec:
        return reply.parsed(Spec)
