"""Git LFS: git holds a pointer, and everything else works on the content."""

import os
import re
from collections.abc import Callable, Collection, Mapping
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from ecdysis_bot.common.errors import EcdysisError
from ecdysis_bot.common.files import LFS_POINTER
from ecdysis_bot.common.progress import log
from ecdysis_bot.repo.command import GitError, git_bytes, git_text

POINTER_BYTES = 1024
"""The specification keeps pointers under this size."""
FILE_BYTES, TOTAL_BYTES = 40_000_000, 200_000_000
"""Beyond these, files such as a model's weights stay pointers, which the guards let no candidate change."""

_POINTER = re.compile(re.escape(LFS_POINTER) + rb"(?:ext-.*\n)*oid sha256:([0-9a-f]{64})\nsize (\d+)\n")


class Pointer(NamedTuple):
    oid: str
    size: int


def pointer_in(blob: bytes | None) -> Pointer | None:
    found = _POINTER.fullmatch(blob or b"")
    return Pointer(found[1].decode(), int(found[2])) if found else None


class Lfs:
    def __init__(self, root: Path, git_dir: Path) -> None:
        self._root, self._git_dir = root, git_dir
        self.login: Callable[[], Mapping[str, str]] = dict
        """The environment that signs git in to origin."""

    @cached_property
    def objects(self) -> Path:
        return self._git_dir / git_text(self._root, "config", "--default", "lfs", "lfs.storage") / "objects"

    def stored(self, pointer: Pointer) -> Path | None:
        path = self.objects / pointer.oid[:2] / pointer.oid[2:4] / pointer.oid
        return path if path.is_file() else None

    def tracked(self, paths: Collection[str], index: Mapping[str, str]) -> set[str]:
        """Those that the attributes give to LFS. `index` is the environment that names an index to read them from."""
        listing = os.fsencode("".join(f"{path}\0" for path in paths))
        fields = git_text(self._root, "check-attr", "--cached", "-z", "--stdin", "filter", stdin=listing, env=index)
        rows = fields.split("\0")
        return {path for path, value in zip(rows[::3], rows[2::3], strict=False) if value == "lfs"}

    def contents(self, blobs: Mapping[str, bytes]) -> dict[str, bytes]:
        """What these pointers stand for, as far as it is small enough and can be had."""
        contents, room = {}, TOTAL_BYTES
        pointers = [(path, p) for path, blob in blobs.items() if (p := pointer_in(blob))]
        for path, pointer in sorted(pointers, key=lambda pair: pair[1].size):
            if pointer.size > min(FILE_BYTES, room):
                break
            room -= pointer.size
            try:
                stored = self.stored(pointer)
                contents[path] = stored.read_bytes() if stored else self._download(path, blobs[path])
            except GitError:
                log.warning("Git LFS could not fetch %s, so it cannot be read or edited. Try `git lfs fetch`.", path)
        return contents

    def store(self, path: str, content: bytes) -> bytes:
        """Returns the pointer."""
        try:
            # Given the path, git-lfs goes by the size of the user's file there, and can cut the content short.
            return git_bytes(self._root, "lfs", "clean", stdin=content)
        except GitError as error:
            raise EcdysisError(f"{path} belongs in Git LFS. Check that git-lfs is installed. {error}") from None

    def _download(self, path: str, pointer: bytes) -> bytes:
        env = {**self.login(), "GIT_LFS_SKIP_SMUDGE": "0"}
        return git_bytes(self._root, "lfs", "smudge", "--", path, stdin=pointer, env=env)
