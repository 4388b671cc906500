"""What every editor is given, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

from ecdysis_bot.common.files import Changes, Files
from ecdysis_bot.record.spec import Spec


class NoEdit(Exception):
    """The editor finished no change. The round ends as `no_candidate`, with this as the reason."""


@dataclass(frozen=True)
class EditJob:
    base: str
    """The commit that `files` come from."""
    brief: Callable[[int], str]
    """The spec and the evidence in Markdown, fitted to a number of characters."""
    files: Files
    """The `editable` and `context` files."""
    may_edit: Callable[[str], bool]
    objections: Callable[[Changes], list[str]]
    """What the guards would say against these changes."""
    spec: Spec = field(default_factory=lambda: Spec(proposed_changes=()))
    """The brief's spec as data."""


class Editor(Protocol):
    def edit(self, job: EditJob) -> Changes: ...
