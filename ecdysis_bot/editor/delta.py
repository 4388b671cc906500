"""A change as its files before and after, and as the lines that it adds and removes."""

import hashlib
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from ecdysis_bot.common.files import Changes, File
from ecdysis_bot.memory.skills import without_provenance

Line = tuple[str, str]
"""A path, and a line in it."""


@dataclass(frozen=True)
class Delta:
    before: Changes
    after: Changes

    @property
    def growth(self) -> int:
        return _size(self.after) - _size(self.before)

    @cached_property
    def old_texts(self) -> dict[str, str]:
        return texts_of(self.before)

    @cached_property
    def new_texts(self) -> dict[str, str]:
        return texts_of(self.after)

    @cached_property
    def added(self) -> Counter[Line]:
        return _lines(self.after) - _lines(self.before)

    @cached_property
    def removed(self) -> Counter[Line]:
        return _lines(self.before) - _lines(self.after)

    @cached_property
    def added_text(self) -> str:
        """The paths of new files, and the added lines."""
        new_paths = [path for path, file in self.after.items() if file and not self.before[path]]
        return "\n".join([*new_paths, *(line for _, line in self.added)])

    @cached_property
    def id(self) -> str:
        """The same for two changes to one base that result in the same lines in the same order."""
        result = [
            (path, file and file.mode, _lines_of(file)) for path, file in sorted(without_provenance(self.after).items())
        ]
        return hashlib.sha256(ascii(result).encode()).hexdigest()[:24]

    def includes(self, other: "Delta") -> bool:
        mine, theirs = (Delta(without_provenance(d.before), without_provenance(d.after)) for d in (self, other))
        added, removed = theirs.added, theirs.removed
        return self.id == other.id or (bool(added or removed) and added <= mine.added and removed <= mine.removed)

    def outside(self, folder: str | None) -> "Delta":
        """Without the changes in one folder, unless those are all there is."""
        paths = [path for path in self.after if not folder or not path.startswith(f"{folder.strip('/')}/")]
        return Delta(*({p: side.get(p) for p in paths} for side in (self.before, self.after))) if paths else self


def texts_of(files: Changes) -> dict[str, str]:
    """A file that is missing or is not text is empty."""
    return {path: (file and file.text) or "" for path, file in without_provenance(files).items()}


def _size(files: Changes) -> int:
    return sum(len(file.content) for file in files.values() if file)


def _lines_of(file: File | None) -> list[str]:
    text = file.content.decode(errors="backslashreplace") if file else ""
    return [line.rstrip() for line in text.splitlines() if line.strip()]


def _lines(files: Changes) -> Counter[Line]:
    return Counter((path, line) for path, file in files.items() for line in _lines_of(file))
