"""One independent part of a spec, and what the editor made of it."""

from ecdysis_bot.common.frozen import Frozen
from ecdysis_bot.record.spec import Spec


class Attempt(Frozen):
    commit: str


class Fix(Frozen):
    spec: Spec
    """The part of the round's spec that this fix carries out."""
    attempts: tuple[Attempt, ...] = ()
