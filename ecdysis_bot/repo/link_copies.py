"""Copying linked files aside, and bringing them into a checkout."""

import os
import shutil
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from ecdysis_bot.common.links import holds_packages
from ecdysis_bot.sandbox.environment import without_github_credentials
from ecdysis_bot.sandbox.startup.sitecustomize import redirected

COPY_BYTES, COPY_FILES = 128 * 2**20, 2000
"""Up to this size a link is a copy, which the eval may write to and which is put back before each call."""


def copy_aside(source: Path, target: Path) -> Iterator[Path]:
    """Copy what is small. Yields the rest, which gets a symlink in its place."""
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.is_dir() and not source.is_symlink() and _is_small(source):
        target.mkdir()
        for child in _children(source):
            yield from copy_aside(child, target / child.name)
    elif source.is_file() and _is_small(source):
        shutil.copy2(source, target)
    else:
        target.symlink_to(source)
        yield source


def link_into(checkout: Path, root: Path, copies: Path, paths: Sequence[Path]) -> None:
    """`paths` lie in the work tree at `root`, and `copies` is where `copy_aside` put them."""

    def place(path: Path) -> None:
        original, copy, target = root / path, copies / path, checkout / path
        source = copy if copy.resolve() == copy else original
        is_folder = source.is_dir() and not source.is_symlink()
        moved = redirected(str(original), str(checkout), [str(root)]) if original.is_symlink() else str(original)
        if os.path.lexists(target):
            # What is committed wins, but a folder may be committed in part.
            if source.is_dir() and target.is_dir() and not target.is_symlink():
                place_children(source, path)
        elif moved != str(original):
            # Such as a workspace's own package in node_modules.
            target.symlink_to(os.path.relpath(moved, target.parent))
        elif (cleaned := without_github_credentials(source)) is not None:
            target.write_bytes(cleaned)
        elif is_folder and (source == copy or _lists_packages(source) or _is_small(source)):
            target.mkdir()
            place_children(source, path)
        elif source.is_file() and _is_small(source):
            shutil.copy2(source, target)
        else:
            target.symlink_to(source)

    def place_children(source: Path, path: Path) -> None:
        for child in _children(source):
            place(path / child.name)

    for path in (path.relative_to(root) for path in paths):
        if (checkout / path).parent.resolve().is_relative_to(checkout):
            (checkout / path).parent.mkdir(parents=True, exist_ok=True)
            place(path)


def _children(folder: Path) -> list[Path]:
    return [child for child in sorted(folder.iterdir()) if child.name != ".git"]


def _lists_packages(folder: Path) -> bool:
    return folder.name == "node_modules" or (folder.parent.name == "node_modules" and folder.name.startswith("@"))


def _is_small(path: Path) -> bool:
    # Installed packages find each other by their real paths, so they are never copied.
    if holds_packages(path) or "node_modules" in path.parts:
        return False
    files = list(islice(path.rglob("*"), COPY_FILES + 1)) if path.is_dir() else [path.resolve()]
    return len(files) <= COPY_FILES and sum(file.lstat().st_size for file in files) <= COPY_BYTES
