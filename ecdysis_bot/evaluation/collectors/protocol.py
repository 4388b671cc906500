"""What every place that runs the user's eval has in common."""

from collections.abc import Iterator, Sequence
from typing import Protocol

from ecdysis_bot.common.frozen import Frozen
from ecdysis_bot.results.trajectory import Trajectory


class Call(Frozen):
    """One run of the collector: each task once, on one commit."""

    commit: str
    tasks: tuple[str, ...] | None
    """None means all."""
    seed: int


class Collected(Frozen):
    call: Call
    trajectories: tuple[Trajectory, ...] = ()
    problem: str = ""
    """Set if the call was killed, timed out or left nothing readable: the cause, the fix and the end of its output."""
    timed_out: bool = False
    exit: str = ""
    """How the command ended, unless with code 0. It may have died, or only be reporting a failed task."""
    tail: str = ""
    """The end of its output, if `exit` is set."""


class Collector(Protocol):
    def collect(self, calls: Sequence[Call]) -> Iterator[Collected]:
        """Run independent calls, up to `jobs` at once, and yield each as it ends, scrubbed of secrets.

        Each call is checked against the budget before it starts and charged to it when it ends.
        """
