"""Every file of a commit as text, read when it is first asked for."""

import posixpath
from collections.abc import Iterator, Mapping

from ecdysis_bot.common.files import Files
from ecdysis_bot.repo.repository import Repository


class Texts(Mapping[str, str]):
    """Paths are relative to the config's folder, so those outside it start with `../`."""

    def __init__(self, repository: Repository, commit: str, at_hand: Files) -> None:
        self._repository, self._read = repository, {path: file.text or "" for path, file in at_hand.items()}
        rows = (row.split("\t", 1) for row in repository.git("ls-tree", "-rz", commit).split("\0") if row)
        self._objects = {
            posixpath.relpath(f"/{path}", f"/{repository.folder}") if repository.folder else path: about.split()[2]
            for about, path in rows
        }

    def __getitem__(self, path: str) -> str:
        if path not in self._read:
            [content] = self._repository.read_objects([self._objects[path]])
            self._read[path] = (content or b"").decode(errors="replace")
        return self._read[path]

    def __contains__(self, path: object) -> bool:
        return path in self._objects

    def __iter__(self) -> Iterator[str]:
        return iter(self._objects)

    def __len__(self) -> int:
        return len(self._objects)
