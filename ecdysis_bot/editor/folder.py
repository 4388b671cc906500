"""The harness laid out in a scratch folder, for editors that work on real files."""

import os
import stat
from collections.abc import Iterator
from pathlib import Path

from ecdysis_bot.common.files import EXECUTABLE, REGULAR, SYMLINK, Changes, File, Files, changed
from ecdysis_bot.common.patterns import Patterns
from ecdysis_bot.editor.protocol import NoEdit

LARGEST_FILE = 50_000_000

_LITTER = Patterns(
    [".git", ".aider*", ".claude/", ".codex/", ".opencode/", "__pycache__/", ".*_cache/", ".DS_Store", "*.traj.json"]
)


class EditFolder:
    def __init__(self, path: Path, files: Files, draft: Changes) -> None:
        self.path = path
        self._given = _safe(files)
        path.mkdir()
        for name, file in _safe(changed(files, draft)).items():
            (path / name).parent.mkdir(parents=True, exist_ok=True)
            (path / name).write_bytes(file.content)
            (path / name).chmod(0o755 if file.mode == EXECUTABLE else 0o644)

    def changes(self) -> Changes:
        """What differs from `files` now, less the files that coding agents leave behind."""
        if self.path.is_symlink():
            raise NoEdit("The editor replaced its folder with a link.")
        found = dict(self._files())
        names = sorted(self._given.keys() | found)
        return {name: found.get(name) for name in names if found.get(name) != self._given.get(name)}

    def _was_given(self, name: str) -> bool:
        """A harness may itself live in a folder such as `.claude`."""
        home = f"{name.partition('/')[0]}/"
        return name in self._given or (home in _LITTER and any(path.startswith(home) for path in self._given))

    def _files(self) -> Iterator[tuple[str, File]]:
        for parent, folders, files in os.walk(self.path):
            for path in (Path(parent, name) for name in folders + files):
                name, about = path.relative_to(self.path).as_posix(), path.lstat()
                if name in _LITTER and not self._was_given(name):
                    continue
                if stat.S_ISLNK(about.st_mode):
                    yield name, File(content=os.fsencode(path.readlink()), mode=SYMLINK)
                elif stat.S_ISREG(about.st_mode):
                    if about.st_size > LARGEST_FILE:
                        raise NoEdit(f"The editor left {name}, which is over {LARGEST_FILE // 10**6} MB.")
                    yield name, File(content=path.read_bytes(), mode=EXECUTABLE if about.st_mode & 0o100 else REGULAR)


def _safe(files: Files) -> Files:
    """A link could lead the editor out of its folder."""
    return {name: file for name, file in files.items() if file.is_plain and not name.startswith("../")}
