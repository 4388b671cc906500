"""The base, the bot's branches and the history on origin, as this run last saw them."""

from collections.abc import Mapping
from contextlib import AbstractContextManager

from ecdysis_bot.common.errors import UsageError
from ecdysis_bot.github.lease import Lease
from ecdysis_bot.repo.history import History
from ecdysis_bot.repo.remote import Moved, Remote, Swap
from ecdysis_bot.repo.repository import Repository

JOB_REF = "refs/ecdysis/jobs"
"""Holds the commits that Actions jobs need and no branch has."""
_HEADS = "refs/heads/"


class BranchMoved(Exception):
    """Someone else pushed first. `Origin.tips` now says what."""


class Origin:
    def __init__(self, remote: Remote, repository: Repository, history: History, lease: Lease, base: str) -> None:
        self._remote, self._repository, self._history, self._lease = remote, repository, history, lease
        self.base_branch = base
        self.tips: dict[str, str] = {}
        """By branch name. Their commits are in this clone."""
        self._absorbed: str | None = None

    @property
    def head(self) -> str:
        if self.base_branch not in self.tips:
            self.refresh()
        return self.tips[self.base_branch]

    def refresh(self) -> None:
        found = self._remote.tips(_HEADS + self.base_branch, f"{_HEADS}ecdysis/*")
        tips = {ref.removeprefix(_HEADS): commit for ref, commit in found.items()}
        if self.base_branch not in tips:
            raise UsageError(f"`origin` has no branch `{self.base_branch}`. Push it, or name another with --base.")
        self._remote.download({name: commit for name, commit in tips.items() if self.tips.get(name) != commit})
        self.tips = tips

    def sharing_history(self) -> AbstractContextManager[None]:
        """Take in origin's history, and set aside the rounds that must not go there."""
        self.refresh()
        self._absorb()
        return self._history.publishing(self.tips.get(History.BRANCH), self._pushed)

    def push_history(self, branches: Mapping[str, str] | None = None) -> None:
        """Together with `branches`, so that a record and its branch never disagree on origin."""
        while True:
            self._absorb()
            wanted = {History.BRANCH: self._history.tip(), **(branches or {})}
            changed = {name: commit for name, commit in wanted.items() if commit != self.tips.get(name)}
            before = dict(self.tips)
            try:
                if changed:
                    self.push(changed)
                self._absorbed = wanted[History.BRANCH]
                return
            except BranchMoved:
                if any(self.tips.get(name) != before.get(name) for name in branches or ()):
                    raise

    def push(self, branches: Mapping[str, str | None]) -> None:
        """Move branches from where they were last seen, all or none. None deletes."""
        swaps = {_HEADS + name: Swap(self.tips.get(name), commit) for name, commit in branches.items()}
        try:
            self._lease.push(swaps, renew=self.base_branch in branches)
        except Moved:
            self.refresh()
            raise BranchMoved from None
        self.tips = {name: commit for name, commit in {**self.tips, **branches}.items() if commit}

    def delete_job_ref(self) -> None:
        """Unless a round is unfinished, whose jobs may yet have to check out."""
        if (tip := self._remote.tips(JOB_REF).get(JOB_REF)) and not self._history.unfinished():
            self._lease.push({JOB_REF: Swap(tip, None)})

    def keeps(self, commit: str) -> bool:
        """Whether origin would still hold the commit without the branch that it is on."""
        holders = filter(None, (self.head, self.tips.get(History.BRANCH)))
        return any(self._repository.is_ancestor(commit, holder) for holder in holders)

    def _pushed(self) -> list[str]:
        """Asked of origin itself: a remote-tracking branch may be stale, or date from another address."""
        found = self._remote.tips(f"{_HEADS}*", "refs/tags/*")
        return [self.head, *(tip for ref, tip in found.items() if not ref.startswith(f"{_HEADS}ecdysis/"))]

    def _absorb(self) -> None:
        if (theirs := self.tips.get(History.BRANCH)) and theirs != self._absorbed:
            self._history.absorb(theirs)
            self._absorbed = theirs
