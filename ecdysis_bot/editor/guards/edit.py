"""A change as the guards read it."""

from dataclasses import dataclass
from functools import cached_property

from ecdysis_bot.common.files import Changes
from ecdysis_bot.editor.delta import Delta
from ecdysis_bot.memory.skills import without_provenance


@dataclass(frozen=True)
class Edit:
    """The changed files as text. One that is missing or is not text is empty."""

    delta: Delta

    @cached_property
    def before(self) -> dict[str, str]:
        return texts_of(self.delta.before)

    @cached_property
    def after(self) -> dict[str, str]:
        return texts_of(self.delta.after)


def texts_of(files: Changes) -> dict[str, str]:
    return {path: (file and file.text) or "" for path, file in without_provenance(files).items()}
