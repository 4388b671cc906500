"""What people did to a round since the bot last looked: merged, closed, pushed or commented."""

from collections.abc import Callable
from dataclasses import dataclass

from ecdysis_bot.github.branch import Branches
from ecdysis_bot.github.commands import Commands
from ecdysis_bot.github.origin import Origin
from ecdysis_bot.github.pulls import Pull, Pulls
from ecdysis_bot.github.refusals import Refused
from ecdysis_bot.record.round import Action, PullRequest, Round
from ecdysis_bot.repo.merges import landed_commit
from ecdysis_bot.repo.repository import Repository


@dataclass
class Activity:
    repository: Repository
    origin: Origin
    branches: Branches
    pulls: Pulls
    commands: Commands
    same_inputs: Callable[[str, str], bool]

    def sync(self, record: Round) -> Round:
        if record.pull_request:
            try:
                pull = self.pulls.read(record.pull_request.number)
            except Refused as refusal:
                if refusal.status not in (404, 410):
                    raise
                # It was deleted, or the history was copied from another repository.
                return _closed(record.replace(pull_request=None), record.pull_request.url, "deleted")
        elif record.spec and (found := self.pulls.find(record.branch)):  # A run was killed as it opened it.
            pull, record = found, record.replace(pull_request=PullRequest(number=found.number, url=found.url))
        else:
            return record
        self.origin.refresh()
        if commit := self._merge_commit(record, pull):
            record = record.replace(pushed=self.origin.tips.get(record.branch, pull.head))
            return self.merged(record, commit, pull.merged_by or "Someone")
        record = self.branches.note_push(record, self.origin.tips.get(record.branch), self.origin.head)
        synced = self.commands.sync(record, pull)
        if synced.finished or (pull.open and pull.base_branch == record.base_branch):
            return synced
        deed = "closed" if pull.base_branch == record.base_branch else "changed the base of"
        return _closed(record.replace(actions=synced.actions), pull.url, deed)

    def merged(self, record: Round, commit: str, person: str | None) -> Round:
        """The record once `commit` is on the base. `person` is None if the bot has just merged it itself."""
        verdict = record.verdict if record.verdict and record.verdict.outcome == "better" else None
        record = record.replace(merged=commit)
        if verdict and self.branches.is_landing(record, commit) and (not person or commit == record.pushed):
            return record.ended("merged", verdict.reason)
        if person:
            record = record.replace(actions=(*record.actions, Action(kind="merge", person=person, source=commit)))
        start = f"{person or 'GitHub'} merged the pull request."
        if verdict and record.candidate and self.same_inputs(record.candidate, commit):
            return record.ended("merged", f"{start} {verdict.reason}")
        why = "differs from what the gate scored" if record.verdict else "had not been scored"
        return record.replace(landed_unscored=True).ended("merged", f"{start} What landed {why}.")

    def _merge_commit(self, record: Round, pull: Pull) -> str | None:
        """Git knows first: a server can be slow to notice a merge that was pushed, or never notice."""
        repository, head = self.repository, self.origin.head
        if pull.merged and pull.merge_commit and repository.is_ancestor(pull.merge_commit, head):
            return pull.merge_commit
        for commit in (record.candidate, landed_commit(repository, record, head)):
            if commit and repository.is_ancestor(commit, head):
                return self._arrival(commit, head)
        return head if pull.merged and pull.base_branch == record.base_branch else None

    def _arrival(self, commit: str, head: str) -> str:
        """The base's own commit that brought `commit` in: a merge commit, or itself."""
        line = self.repository.git("rev-list", "--first-parent", "--reverse", head, f"^{commit}^").split()
        return next(each for each in line if self.repository.is_ancestor(commit, each))


def _closed(record: Round, url: str, deed: str) -> Round:
    actions = (*record.actions, Action(kind="close", person="", source=url))
    return record.replace(actions=actions).ended("rejected", f"Someone {deed} the pull request.")
