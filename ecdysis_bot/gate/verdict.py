"""What the gate found. Stored in the history, so fields are only ever added."""

from typing import Literal, Self

from ecdysis_bot.common.frozen import Frozen


class TaskResult(Frozen):
    task_id: str
    base: tuple[float, ...]
    candidate: tuple[float, ...]
    """Empty if the candidate was turned down before this task was run."""
    change: Literal["fixed", "broken", "unchanged", "not_run"]
    hidden: bool = False
    target: bool = False


class Interval(Frozen):
    low: float
    high: float
    level: float = 0.9

    def times(self, sign: int) -> Self:
        return self if sign > 0 else self.replace(low=-self.high, high=-self.low)


class Split(Frozen):
    """Both sides' scores on a part of the tasks."""

    tasks: int
    base: float
    candidate: float


class BothSides(Frozen):
    base: float
    candidate: float


class PassK(Frozen):
    """The chance that a task passes in all of k trials."""

    k: int
    base: float
    candidate: float


class Verdict(Frozen):
    outcome: Literal["better", "rejected", "inconclusive"]
    reason: str
    """In plain words. It names no task, so that it can be shown to a model."""
    baseline_score: float
    candidate_score: float | None = None
    """None unless every task was run."""
    gain: Interval | None = None
    seen: Split | None = None
    hidden: Split | None = None
    targets: Split | None = None
    pass_k: PassK | None = None
    tasks: tuple[TaskResult, ...] = ()
    cost: BothSides | None = None
    """Dollars per task, if the results report them."""
    seconds: BothSides | None = None
    size: BothSides | None = None
    """The bytes of the editable files."""
    weighted: bool = False
    """Whether the scores and the gain have cost or time taken off. Tasks and splits have the plain rewards."""
    protected_broken: tuple[str, ...] = ()
    regression: str = ""
    """Why `compare --check` fails, if it does."""

    def stopped(self, why: str) -> Self:
        return self.replace(outcome="rejected", reason=why, regression=why)

    @property
    def rules_out_an_outage(self) -> bool:
        """An outage written as zeros looks like a change that earns nothing, or that breaks tasks."""
        earned = any(any(task.candidate) for task in self.tasks)
        return earned and not any(0 in task.candidate and task.change == "broken" for task in self.tasks)
