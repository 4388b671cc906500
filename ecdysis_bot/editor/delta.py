"""A change as the lines it adds and removes, which is the same on whatever commit it sits."""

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
        """Two changes to one base share it if they leave the same lines in the same order."""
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
        return (
            Delta(*({path: side.get(path) for path in paths} for side in (self.before, self.after))) if paths else self
        )


def _size(files: Changes) -> int:
    return sum(len(file.content) for file in files.values() if file)


def _lines_of(file: File | None) -> list[str]:
    text = file.content.decode(errors="backslashreplace") if file else ""
    return [line.rstrip() for line in text.splitlines() if line.strip()]


def _lines(files: Changes) -> Counter[Line]:
    return Counter((path, line) for path, file in files.items() for line in _lines_of(file))
