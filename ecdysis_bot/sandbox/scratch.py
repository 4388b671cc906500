"""Temporary folders outside the repository that do not outlive the bot for long, even if it is killed.

Each has a claim in the repository's state folder: a file with its path, locked by the process that uses it.
"""

import errno
import fcntl
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from secrets import token_hex

from ecdysis_bot.common.errors import EcdysisError

FULL_DISK = re.compile("No space left on device|quota exceeded|ENOSPC")
_PREFIX = "ecdysis-"


@contextmanager
def scratch_folder(state_dir: Path, kind: str = "work") -> Iterator[Path]:
    """An empty folder for the block. Those of kind `work` are hidden from commands that do not run in them."""
    claims = state_dir / "scratch"
    sweep(state_dir)
    folder = _temporary_root(state_dir) / f"{_PREFIX}{kind}-{token_hex(6)}"
    claim = claims / folder.name
    with explain_full_disk():
        claims.mkdir(parents=True, exist_ok=True)
        claim.touch(0o600)
        with claim.open("wb", buffering=0) as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            try:
                file.write(os.fsencode(folder))
                folder.mkdir(mode=0o700)
                yield folder
            finally:
                _release(claim, folder)


def scratch_folders(state_dir: Path, kind: str = "work") -> list[Path]:
    """Those that any run in this repository has now."""
    return [folder for claim in (state_dir / "scratch").glob(f"{_PREFIX}{kind}-*") if (folder := _claimed(claim))]


def remove(path: Path) -> None:
    """Delete a file or a tree, also one that was made read-only. Links are not followed."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    try:
        shutil.rmtree(path)
    except PermissionError:
        path.chmod(0o700)
        for child in path.iterdir():
            remove(child)
        path.rmdir()


def full_disk_message() -> str:
    return (
        f"The disk is full. Free some space, or set TMPDIR (now {tempfile.tempdir or '/tmp'}) to a folder with room "
        "for the checkouts, and run again."
    )


@contextmanager
def explain_full_disk() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise EcdysisError(full_disk_message()) from None
        raise


def _temporary_root(state_dir: Path) -> Path:
    try:
        root = Path(tempfile.gettempdir()).resolve()
    except FileNotFoundError:  # it could write to none of the usual folders
        raise EcdysisError(full_disk_message()) from None
    git_dir = state_dir.resolve().parent
    inside_repository = root.is_relative_to(git_dir.parent if git_dir.name == ".git" else git_dir)
    return Path("/tmp").resolve() if inside_repository else root


def _claimed(claim: Path) -> Path | None:
    with suppress(OSError):
        folder = Path(os.fsdecode(claim.read_bytes()))
        # Whatever a damaged claim says, only a folder of ours is ever deleted.
        if folder.name == claim.name:
            return folder
    return None


def sweep(state_dir: Path) -> None:
    """Remove the folders of runs that have died."""
    for claim in (state_dir / "scratch").glob(f"{_PREFIX}*"):
        with suppress(OSError), claim.open("rb") as file:
            # An empty claim may be one that its owner is about to lock.
            if folder := _claimed(claim):
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                _release(claim, folder)


def _release(claim: Path, folder: Path) -> None:
    # If something cannot be deleted, the claim stays and the next run tries again.
    with suppress(OSError):
        remove(folder)
        claim.unlink()
