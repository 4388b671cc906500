"""Remember a folder's state and bring it back.

git is no help here: it overlooks ignored files, and once a command has run in a checkout, its `.git` could make git
run anything, unconfined.
"""

import os
import shutil
import stat
from collections.abc import Callable
from pathlib import Path

from ecdysis_bot.sandbox.scratch import remove

State = tuple[int, ...]


class Snapshot:
    def __init__(self, folder: Path, before_setup: "Snapshot | None" = None) -> None:
        self._folder = folder
        self._states: dict[str, State] = {}
        self._walk(str(folder), self._record)
        original = before_setup._states if before_setup else self._states
        self._made_by_setup = {path for path, state in self._states.items() if original.get(path) != state}

    def restore(self, pristine: Callable[[], Path]) -> bool:
        """Delete what is new, and copy what was changed from `pristine`. False if only `setup` could bring it back."""
        damaged = set(self._states)

        def check(path: str, state: State) -> bool:
            if self._states.get(path) == state:
                damaged.remove(path)
                return True
            # Compiling a big library again for every call would take seconds.
            if path in damaged or not (path.endswith("/__pycache__") and "/site-packages/" in path):
                remove(Path(path))
            return False

        self._walk(str(self._folder), check)
        if not damaged.isdisjoint(self._made_by_setup):
            return False
        source = pristine() if damaged else self._folder
        for path in map(Path, sorted(damaged)):
            if stat.S_ISDIR(self._states[str(path)][0]):
                path.mkdir()
            else:
                shutil.copy2(source / path.relative_to(self._folder), path, follow_symlinks=False)
            self._record(str(path), _state(path.lstat()))
        return True

    def _record(self, path: str, state: State) -> bool:
        self._states[path] = state
        return True

    def _walk(self, folder: str, visit: Callable[[str, State], bool]) -> None:
        for entry in list(os.scandir(folder)):
            if visit(entry.path, _state(entry.stat(follow_symlinks=False))) and entry.is_dir(follow_symlinks=False):
                self._walk(entry.path, visit)


def _state(status: os.stat_result) -> State:
    if stat.S_ISDIR(status.st_mode):
        return (status.st_mode,)
    return status.st_mode, status.st_size, status.st_mtime_ns, status.st_ino
