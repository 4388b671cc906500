"""Write a commit's files into a folder that is a git repository of its own, and borrows the user's objects."""

import os
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from ecdysis_bot.common.errors import EcdysisError
from ecdysis_bot.common.files import SUBMODULE
from ecdysis_bot.common.progress import log
from ecdysis_bot.repo.command import GitError, git_text
from ecdysis_bot.sandbox.scratch import FULL_DISK, full_disk_message

# Whatever the user's own work tree is like, a checkout is whole and has the line ends that were committed.
_SETTINGS = (
    *("core.sparseCheckout=false", "index.sparse=false", "core.bare=false"),
    *("core.autocrlf=false", "core.eol=lf", "core.symlinks=true"),
)
# Also where `git lfs install` was never run, or was run with --skip-smudge.
_LFS = ("filter.lfs.process=git-lfs filter-process", "filter.lfs.required=true")


def export(git_dir: Path, original: Path, commit: str, folder: Path, login: Mapping[str, str] = {}) -> None:
    """`original` is the work tree of `git_dir`, where its submodules are looked for. `login` is git's environment."""
    _create_repository(git_dir, commit, folder)
    # Run as the user's repository, which knows the filters (Git LFS) and where to get what a partial clone lacks.
    settings = (*_SETTINGS, *(_LFS if shutil.which("git-lfs") else ()))
    as_user = [*(word for setting in settings for word in ("-c", setting)), f"--git-dir={git_dir}", "--work-tree=."]
    env = {**login, "GIT_INDEX_FILE": f"{folder}/.git/index", "GIT_LFS_SKIP_SMUDGE": "0"}
    try:
        git_text(folder, *as_user, "read-tree", "--reset", "-u", commit, env=env)
    except GitError as error:
        if FULL_DISK.search(error.stderr) or "unable to write" in error.stderr:
            raise EcdysisError(full_disk_message()) from None
        raise EcdysisError(
            f"Commit {commit[:7]} of {original} cannot be checked out. Fetch what it lacks ("
            f"`git lfs fetch`, `git submodule update --init --recursive`) and run again. git said: {error.stderr}"
        ) from None
    if (folder / ".gitmodules").is_file():
        _export_submodules(git_dir, original, folder)


def _create_repository(git_dir: Path, commit: str, folder: Path) -> None:
    own = folder / ".git"
    (own / "objects/info").mkdir(parents=True)
    (own / "refs").mkdir()
    (own / "objects/info/alternates").write_bytes(os.fsencode(git_dir / "objects") + b"\n")
    (own / "HEAD").write_text(f"{commit}\n")
    hashing = "[extensions]\n\tobjectformat = sha256\n" if len(commit) == 64 else ""
    (own / "config").write_text(
        f"[core]\n\trepositoryformatversion = {int(bool(hashing))}\n\tautocrlf = false\n{hashing}"
    )
    # Build tools take a package's version from the tags.
    listing = ("for-each-ref", "--format=%(objectname) %(refname)", "refs/tags")
    tags = git_text(folder, f"--git-dir={git_dir}", "--work-tree=.", *listing)
    (own / "packed-refs").write_bytes(os.fsencode(f"{tags}\n" if tags else ""))
    with suppress(FileNotFoundError):
        shutil.copyfile(git_dir / "shallow", own / "shallow")


def _export_submodules(git_dir: Path, original: Path, folder: Path) -> None:
    settings = (entry.partition("\n") for entry in git_text(folder, "config", "-lz", "-f", ".gitmodules").split("\0"))
    names = {path: key[len("submodule.") : -len(".path")] for key, _, path in settings if key.endswith(".path")}
    for row in git_text(folder, "ls-files", "--stage", "-z").split("\0"):
        if row.startswith(SUBMODULE):
            about, path = row.split("\t", 1)
            if (original / path / ".git").exists():
                found = Path(git_text(original / path, "rev-parse", "--path-format=absolute", "--git-common-dir"))
            else:
                found = git_dir / "modules" / names.get(path, path)
            if (found / "objects").is_dir():
                export(found, original / path, about.split()[1], folder / path)
            else:
                log.warning("Submodule %s stays empty. If the eval needs it, run `git submodule update --init`.", path)
