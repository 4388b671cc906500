"""Rounds in this clone alone: the history is a local branch, and landing moves a local branch."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

from filelock import FileLock, Timeout

from ecdysis_bot.common.errors import Busy, EcdysisError, UsageError
from ecdysis_bot.common.phrases import some
from ecdysis_bot.record.round import Round
from ecdysis_bot.repo.backend import BaseMoved
from ecdysis_bot.repo.history import History
from ecdysis_bot.repo.repository import GitError, Repository
from ecdysis_bot.sandbox.scratch import sweep


@contextmanager
def local_lock(repository: Repository) -> Iterator[None]:
    """The system frees this lock when its holder dies."""
    if repository.find("refs/heads/ecdysis"):
        raise UsageError(
            "Git cannot hold a branch `ecdysis` beside the bot's `ecdysis/history`. "
            "Rename yours: `git branch -m ecdysis try-ecdysis`."
        )
    repository.state_dir.mkdir(exist_ok=True)
    lock = FileLock(repository.state_dir / "lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise Busy("Another round is already running in this repository. This run did nothing.") from None
    try:
        # Only the lock's holder writes these refs, so any lock file on them was left by a killed run.
        for folder in ("refs/heads/ecdysis", "refs/ecdysis"):
            for stale in (repository.common_dir / folder).rglob("*.lock"):
                stale.unlink()
        sweep(repository.state_dir)
        yield
    finally:
        lock.release()


class WorkInTheWay(Exception):
    """Moving the base would disturb uncommitted work."""


class LocalBackend:
    name: Literal["local"] = "local"

    def __init__(self, repository: Repository, history: History, base_branch: str | None) -> None:
        self._repository, self._history = repository, history
        self.base_branch = base_branch or repository.current_branch() or self._only_branch_at_head()
        if self.base_branch.startswith("ecdysis/"):
            raise UsageError(f"`{self.base_branch}` is one of the bot's own branches. Switch to your base branch.")

    @contextmanager
    def exclusive(self, *, across_machines: bool = True) -> Iterator[None]:
        with local_lock(self._repository):
            self._history.bring_up_to_date()
            yield

    def head(self) -> str:
        if commit := self._repository.find(f"refs/heads/{self.base_branch}"):
            return commit
        if self.base_branch == self._repository.current_branch():
            raise self._repository.missing_config(f"`{self.base_branch}`, which has no commits")
        raise UsageError(
            f"There is no local branch `{self.base_branch}`. Give --base a branch that `git branch` lists."
        )

    def sync(self, record: Round) -> Round:
        return record

    def wait_for_approval(self, record: Round, before: Literal["editing", "landing"]) -> Round | None:
        return None

    def save(self, record: Round) -> Round:
        # In this order a kill leaves no branch that an unfinished record does not account for.
        if record.finished or not record.candidate:
            self._repository.delete_branch(record.branch)
            return self._history.save(record)
        record = self._history.save(record)
        self._repository.set_branch(record.branch, str(record.candidate))
        return record

    def land(self, record: Round, commit: str) -> Round:
        try:
            self._advance(record.base, commit)
        except WorkInTheWay as obstacle:
            return record.waiting("clean_files", f"The candidate won, but {obstacle}, then run `ecdysis-bot round`.")
        return record.replace(merged=commit).ended("merged", record.verdict.reason if record.verdict else "")

    def undo(self, record: Round, head: str, revert: str, reason: str) -> Round:
        try:
            self._advance(head, revert)
        except WorkInTheWay as obstacle:
            raise EcdysisError(f"Nothing was rolled back: {obstacle}, then try again.") from None
        return record.replace(reverted=revert)

    def _advance(self, old: str, new: str) -> None:
        """A compare-and-swap on the base that brings its checked-out files along."""
        if self.head() != old:
            raise BaseMoved
        git, tree = self._repository.git, self._work_tree_of_base()
        if tree:
            self._update_files(tree, old, new)
        try:
            git("update-ref", "-m", "ecdysis-bot", f"refs/heads/{self.base_branch}", new, old)
        except GitError:
            if tree:
                git("read-tree", "-m", "-u", new, old, cwd=tree)
            if self.head() != old:
                raise BaseMoved from None
            raise

    def _update_files(self, tree: Path, old: str, new: str) -> None:
        git = self._repository.git
        git_dir = Path(git("rev-parse", "--absolute-git-dir", cwd=tree))
        if any((git_dir / name).exists() for name in ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD")):
            raise WorkInTheWay(f"a merge is in progress in {tree}. Finish or abort it")
        if untracked := self._untracked_in_the_way(tree, old, new):
            raise WorkInTheWay(f"it would overwrite the untracked {some(untracked)}. Move that away")
        try:
            with suppress(GitError):  # read-tree reports files with edits or conflicts.
                git("update-index", "-q", "--refresh", cwd=tree)
            git("read-tree", "-m", "-u", old, new, cwd=tree)
        except GitError as error:
            if "index.lock" in error.stderr:
                raise WorkInTheWay(f"git is busy. If none is running, delete {git_dir / 'index.lock'}") from None
            if not any(sign in error.stderr for sign in ("uptodate", "overwritten", "resolve your current", "lose")):
                raise
            cause = error.stderr.splitlines()[0].removeprefix("error: ").removesuffix(" Cannot merge.").rstrip(".")
            raise WorkInTheWay(f"uncommitted work is in the way ({cause}). Commit it or run `git stash`") from None

    def _untracked_in_the_way(self, tree: Path, old: str, new: str) -> list[str]:
        """Git would silently remove an ignored file at a changed path, above it or below it."""

        def paths(*args: str) -> set[str]:
            return set(self._repository.git(*args, cwd=tree).split("\0")) - {""}

        changed = paths("diff-tree", "-r", "-z", "--name-only", old, new)
        above = {str(parent) for path in changed for parent in Path(path).parents[:-1]}
        present = {path for path in changed | above if os.path.lexists(tree / path)}
        folders = {path for path in present if (tree / path).is_dir() and not (tree / path).is_symlink()}
        found = present - folders - paths("ls-files", "-z")
        if replaced := folders & changed:
            found |= paths("ls-files", "-z", "--others", "--", *replaced)
        return sorted(found)

    def _work_tree_of_base(self) -> Path | None:
        ref, common_dir = f"refs/heads/{self.base_branch}", self._repository.common_dir
        for git_dir in (common_dir, *common_dir.glob("worktrees/*")):
            if any(name.read_text().strip() == ref for name in git_dir.glob("rebase-*/head-name")):
                raise WorkInTheWay(f"`{self.base_branch}` is being rebased. Finish or abort that")
        if self._repository.current_branch() == self.base_branch:
            return self._repository.root
        for block in self._repository.git("worktree", "list", "--porcelain").split("\n\n"):
            tree = Path(block.splitlines()[0].removeprefix("worktree "))
            if f"branch {ref}" in block.splitlines() and tree.is_dir():
                return tree
        return None

    def _only_branch_at_head(self) -> str:
        found = self._repository.git("for-each-ref", "--points-at=HEAD", "--format=%(refname:lstrip=2)", "refs/heads")
        branches = [name for name in found.splitlines() if not name.startswith("ecdysis/")]
        if len(branches) != 1:
            raise UsageError("HEAD is detached, so there is no current branch to improve. Name one with --base.")
        return branches[0]
