"""What each role is asked to do."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from pydantic import BaseModel

from ecdysis_bot.common.prompting import prompt
from ecdysis_bot.llm.chat import Reply
from ecdysis_bot.record.spec import Spec


@dataclass(frozen=True)
class ReviewInput:
    """What the roles are given."""

    evidence: Callable[[int], str]
    """The brief, fitted to a number of characters."""
    complaint: str
    """The first group's failure, in one line."""
    tasks: Sequence[str]
    """The failing tasks that a spec may aim at."""
    files: Sequence[str] = ()
    skills: bool = False
    request: str = ""
    """What a person asked to have changed in the previous spec."""


@dataclass(frozen=True)
class Roles:
    given: ReviewInput

    def task(self, name: str, words: int) -> str:
        skills = prompt("reviewer/skills") if self.given.skills else "an empty list."
        return prompt(f"reviewer/{name}", words=words, skills=skills)

    def max_tokens(self, name: str, retry: bool) -> int | None:
        """None, since a limit would have to allow for reasoning."""
        return None

    def spec_shape(self) -> type[BaseModel]:
        return Spec

    def read_spec(self, reply: Reply) -> Spec:
        return reply.parsed(Spec)
