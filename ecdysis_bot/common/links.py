"""Which files and folders the patterns in `[collector] link` match."""

import os
import posixpath
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from ecdysis_bot.common.errors import UsageError

_NEVER_READ = (".git", "__pycache__", ".DS_Store")


class Links:
    """Each pattern is a path or a glob from the config's folder."""

    def __init__(self, patterns: Sequence[str]) -> None:
        self._parts = {pattern: posixpath.normpath(pattern.lstrip("/")).split("/") for pattern in patterns}

    def __contains__(self, path: str) -> bool:
        """Whether a file at this path from the config's folder would be linked."""
        return any(_covers(parts, path.split("/")) for parts in self._parts.values())

    def paths(self, root: Path, folder: Path, *, strict: bool = True) -> list[Path]:
        """The linked files and folders of the work tree at `root`, none inside another."""
        found: set[Path] = set()
        for pattern, parts in self._parts.items():
            whole = Path(os.path.normpath(folder.joinpath(*parts)))
            inside = whole != root and whole.is_relative_to(root) and ".git" not in parts
            matches = set(_matches(folder, parts)) if inside else set()
            if strict and not inside:
                raise UsageError(
                    f"[collector] link names `{pattern}`, which is not a file of the work tree. Take it out."
                )
            if strict and not matches:
                raise UsageError(
                    f"[collector] link names `{pattern}`, but {whole} does not exist. "
                    "Create it, or take it out of `link` and commit that."
                )
            found |= matches
        return sorted(path for path in found if found.isdisjoint(path.parents))


def holds_packages(folder: Path) -> bool:
    return folder.name == "node_modules" or any(os.path.lexists(folder / name) for name in ("pyvenv.cfg", "conda-meta"))


def contents(*links: Path) -> Iterator[Path]:
    """The files under the links, following symlinks, shallowest first. A folder of packages is one entry."""
    waiting, seen = [(link, link.is_dir()) for link in links], set()
    for path, is_folder in waiting:
        if not is_folder or holds_packages(path):
            yield path
        elif (real := os.path.realpath(path)) not in seen:
            seen.add(real)
            waiting += [(path / each.name, _is_folder(each)) for each in _entries(path) if each.name not in _NEVER_READ]


def _covers(pattern: list[str], path: list[str]) -> bool:
    if not pattern or pattern == ["."]:
        return True
    if pattern[0] == "**":
        return any(_covers(pattern[1:], path[depth:]) for depth in range(len(path)))
    return bool(path) and _fits(path[0], pattern[0]) and _covers(pattern[1:], path[1:])


def _matches(path: Path, pattern: list[str]) -> Iterator[Path]:
    if not pattern or pattern == ["."]:
        if os.access(path, os.F_OK):
            yield path
    elif pattern[0] == "..":
        yield from _matches(path.parent, pattern[1:])
    elif pattern[0] == "**":
        yield from _matches(path, pattern[1:]) if pattern[1:] else [path] * path.is_dir()
        for entry in _entries(path) if pattern[1:] and not holds_packages(path) else ():
            if entry.is_dir(follow_symlinks=False) and not holds_packages(path / entry.name):
                yield from _matches(path / entry.name, pattern)
    elif os.path.lexists(path / pattern[0]):
        yield from _matches(path / pattern[0], pattern[1:])
    else:
        for entry in _entries(path):
            if _fits(entry.name, pattern[0]):
                yield from _matches(path / entry.name, pattern[1:])


def _fits(name: str, pattern: str) -> bool:
    return name == pattern or fnmatchcase(name, pattern)


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    with suppress(OSError), os.scandir(folder) as entries:
        return sorted((entry for entry in entries if entry.name != ".git"), key=lambda entry: entry.name)
    return []


def _is_folder(entry: os.DirEntry[str]) -> bool:
    with suppress(OSError):  # A symlink that leads in a circle.
        return entry.is_dir()
    return False
