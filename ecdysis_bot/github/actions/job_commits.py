"""Jobs check commits out from origin. Those that no branch there holds, such as tries, go on one spare ref."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from ecdysis_bot.github.origin import JOB_REF
from ecdysis_bot.repo.history import History
from ecdysis_bot.repo.remote import Remote, Swap
from ecdysis_bot.repo.repository import Repository


@dataclass
class JobCommits:
    remote: Remote
    repository: Repository
    base_branch: str
    scope: str = ""
    _on_branches: set[str] = field(default_factory=set)

    def push(self, commits: Iterable[str]) -> dict[str, str]:
        """For each commit, one on origin that has the same files."""
        found = {commit: commit for commit in commits}
        if found.keys() <= self._on_branches:
            return found
        tips = self.remote.fetch(f"refs/heads/{self.base_branch}", f"refs/heads/{History.BRANCH}", self._ref)
        spare, holds = tips.pop(self._ref, None), self.repository.is_ancestor
        self._on_branches.update(commit for commit in found if any(holds(commit, tip) for tip in tips.values()))
        copies = {commit: self._copy(commit) for commit in found if commit not in self._on_branches}
        wanted = list(dict.fromkeys(copies.values()))
        if not all(spare and holds(copy, spare) for copy in wanted):
            holder = self.repository.commit_tree(f"{wanted[0]}^{{tree}}", wanted, "Commits for the running jobs")
            self.remote.push_lfs_objects([holder])
            self.remote.push({self._ref: Swap(spare, holder)})
        return found | copies

    def delete_ref(self) -> None:
        if tip := self.remote.tips(self._ref).get(self._ref):
            self.remote.push({self._ref: Swap(tip, None)})

    @property
    def _ref(self) -> str:
        return f"{JOB_REF}-{self.scope}" if self.scope else JOB_REF

    def _copy(self, commit: str) -> str:
        """Its id does not depend on when it is made, so a later invocation finds the jobs that this one left."""
        parents = self.repository.git("rev-parse", f"{commit}^@").split()
        return self.repository.commit_tree(f"{commit}^{{tree}}", parents, "Files for a job", date="2000-01-01T00:00Z")
