"""A look at the files on disk, committed or not. Paths are `/`-separated and relative to the config's folder."""

import re
from collections.abc import Iterable
from functools import cached_property
from io import StringIO
from pathlib import PurePosixPath

from dotenv import dotenv_values

from ecdysis_bot.common.patterns import Patterns
from ecdysis_bot.repo.repository import Repository

_MOST_BYTES = 1_000_000
_INSTALLED = ("node_modules/", "site-packages/", "__pycache__/", ".venv/", "venv/")
_HOW_TO_RUN = ("Makefile", "justfile", "*.sh", "package.json", "/.github/workflows/*", "/README*")


class Survey:
    def __init__(self, repository: Repository) -> None:
        self.repository = repository
        self.path = repository.root / repository.folder

    @cached_property
    def files(self) -> list[str]:
        """What git tracks or would add, shallowest first."""
        installed = Patterns(_INSTALLED)
        listed = self.tracked.union(self._list("--others", "--exclude-standard"))
        files = (path for path in listed if path.isprintable() and path not in installed and self.has(path))
        return sorted(files, key=lambda path: (path.count("/"), path))

    @cached_property
    def tracked(self) -> set[str]:
        return set(self._list("--cached"))

    def has(self, path: str) -> bool:
        return (self.path / path).is_file()

    def text(self, path: str) -> str:
        """The start of a file, or "" if there is none."""
        if not self.has(path):
            return ""
        with (self.path / path).open(encoding="utf-8-sig", errors="replace") as file:
            return file.read(_MOST_BYTES)

    def variables(self, path: str) -> dict[str, str | None]:
        """Those of a `.env` file."""
        return dotenv_values(stream=StringIO(self.text(path)))

    def matching(self, *patterns: str) -> list[str]:
        wanted = Patterns(patterns)
        return [path for path in self.files if path in wanted]

    def containing(self, expression: str, paths: Iterable[str]) -> list[str]:
        return [path for path in paths if re.search(expression, self.text(path), re.MULTILINE)]

    def mentioned_in(self, sources: Iterable[str], paths: Iterable[str]) -> list[str]:
        """Those of `paths` that the sources name, as a file or as a module."""
        words = {word for source in sources for word in re.findall(r"[\w-]+", self.text(source))}
        return [path for path in paths if PurePosixPath(path).stem in words]

    def documented(self, command: str, option: str) -> str | None:
        """The value that the project's own scripts or README give to an option of a command."""
        for path in self.matching(*_HOW_TO_RUN):
            lines = self.text(path).replace("\\\n", " ")
            if found := re.search(rf"{command}\b.* (?:{option})[ =]([\w./@:-]+)(?![<\w])", lines):
                return found[1]
        return None

    def nearest(self, name: str) -> str | None:
        """The way to a file in the config's folder or in one above it."""
        depth = len(PurePosixPath(self.repository.folder).parts)
        return next(filter(self.has, ("../" * up + name for up in range(depth + 1))), None)

    def _list(self, *options: str) -> list[str]:
        return self.repository.git("ls-files", "-z", *options, cwd=self.path).split("\0")[:-1]
