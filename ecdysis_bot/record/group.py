"""Failures with one cause, as the history stores them. They hold no hidden or test task."""

from collections.abc import Container
from typing import Literal, Self

from ecdysis_bot.common.frozen import Frozen

Fault = Literal["harness", "simulated user", "task or grader", "infrastructure"]


class Diagnosis(Frozen):
    """What a model made of one failing run."""

    task: str
    first_mistake: str = ""
    cause: str
    other_mistakes: str = ""
    files: tuple[str, ...] = ()
    fault: Fault = "harness"


class GroupSummary(Frozen):
    key: str
    tasks: tuple[str, ...]
    failures: int
    recurring: bool
    fault: Fault = "harness"
    """With any other, no change to the harness could fix these failures."""
    passing_rate: float | None = None
    """For a group by signature: the share of passing runs that show it too."""

    def among(self, wanted: Container[str]) -> Self:
        """With only these of its tasks."""
        tasks = tuple(task for task in self.tasks if task in wanted)
        return self if tasks == self.tasks else self.replace(tasks=tasks, failures=len(tasks), recurring=len(tasks) > 1)
