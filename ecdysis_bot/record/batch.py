"""The trials of one collector call, without their traces. Stored in the history while a round is unfinished."""

from datetime import datetime
from typing import NamedTuple

from ecdysis_bot.common.frozen import Frozen


class Label(NamedTuple):
    """A call's place in a round, by which a resumed round finds it and does not pay again."""

    round: str
    purpose: str
    subject: str = ""
    """What is being compared."""
    step: int = 0
    repeat: int = 0


class Batch(Frozen):
    inputs: str
    """The fingerprint of what was run. Batches with the same one pool."""
    round: str = ""
    purpose: str
    subject: str = ""
    step: int = 0
    repeat: int = 0
    at: datetime
    asked: tuple[str, ...] | None
    rewards: tuple[tuple[str, float | None], ...]
    """Negated where lower is better."""
    costs: tuple[float | None, ...] = ()
    seconds: tuple[float | None, ...] = ()
    """Like `costs`, one for each reward, or none if the results report none."""
    suite: tuple[str, ...] = ()
    """The tasks that the collector has for these inputs, if this batch fixes them."""
    skipped: tuple[str, ...] = ()
    timed_out: bool = False

    @property
    def label(self) -> Label:
        return Label(self.round, self.purpose, self.subject, self.step, self.repeat)
