"""The rewards of one collector call. Stored in the history while a round is unfinished."""

from datetime import datetime

from ecdysis_bot.frozen import Frozen


class Batch(Frozen):
    inputs: str
    """The fingerprint of what was run. Batches with the same one pool."""
    purpose: str
    """Names the call's place in a round, so that a resumed round finds it instead of paying again."""
    at: datetime
    asked: tuple[str, ...] | None
    rewards: tuple[tuple[str, float | None], ...]
    """Negated where lower is better."""
    suite: tuple[str, ...] = ()
    """The tasks that the collector has for these inputs, if this batch fixes them."""
    skipped: tuple[str, ...] = ()
    timed_out: bool = False
