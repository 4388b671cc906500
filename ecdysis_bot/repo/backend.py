"""Where a round is kept, shown to people and landed: this clone, or a pull request."""

from contextlib import AbstractContextManager
from typing import Literal, Protocol

from ecdysis_bot.record.round import Round


class BaseMoved(Exception):
    """The compare-and-swap on the base failed, and nothing landed."""


class Backend(Protocol):
    @property
    def name(self) -> Literal["local", "github"]: ...

    @property
    def base_branch(self) -> str: ...

    def exclusive(self, *, across_machines: bool = True) -> AbstractContextManager[None]:
        """Take the lock on rounds and bring the history up to date, or raise `Busy`."""

    def head(self) -> str:
        """The base's commit right now. Its objects are in this clone."""

    def sync(self, record: Round) -> Round:
        """Apply what people did to an unfinished round. That may end it, or clear its spec or verdict."""

    def wait_for_approval(self, record: Round, before: Literal["editing", "landing"]) -> Round | None:
        """The record as waiting, if a person has to agree first and has not."""

    def save(self, record: Round) -> Round:
        """Write the record to the history and show it. Safe to repeat; a finished round's branch is removed."""

    def land(self, record: Round, commit: str) -> Round:
        """Move the base from `record.base` to its child `commit`: the record as merged or waiting, or `BaseMoved`."""

    def undo(self, record: Round, head: str, revert: str, reason: str) -> Round:
        """Land `revert`, a child of `head` that undoes a merged round, or offer it where the base is protected."""
