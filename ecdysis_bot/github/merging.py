"""Moving the base: a compare-and-swap where the bot may push, and a wait for a person where it may not."""

from dataclasses import dataclass

from ecdysis_bot.github.activity import Activity
from ecdysis_bot.github.branch import Branches, pushes
from ecdysis_bot.github.commands import is_approved
from ecdysis_bot.github.connection import Connection
from ecdysis_bot.github.display import Display
from ecdysis_bot.github.origin import BranchMoved, Origin
from ecdysis_bot.github.protection import protection_of
from ecdysis_bot.github.pulls import Pulls
from ecdysis_bot.github.refusals import Protected, Refused
from ecdysis_bot.record.round import Round
from ecdysis_bot.repo.backend import BaseMoved
from ecdysis_bot.repo.repository import Repository
from ecdysis_bot.report.commit import merge_message

PROTECTED = "The change passed the gate, and the base is protected, so a person has to merge it or approve it."
INTERRUPTED = "A person acted on the pull request as it was about to land. The next run takes that in."


@dataclass
class Merging:
    connection: Connection
    repository: Repository
    origin: Origin
    branches: Branches
    pulls: Pulls
    activity: Activity
    display: Display

    def land(self, record: Round, number: int, commit: str) -> Round:
        if self.origin.head != record.base:
            raise BaseMoved
        protection = protection_of(self.connection, record.base_branch)
        # Trying means squashing the branch, which a person's commits should not suffer for nothing.
        if protection == "none" or (protection == "some" and not pushes(record)):
            if record.candidate and self.branches.is_landing(record, record.candidate):
                commit = record.candidate  # Pushing its twin could dismiss a review.
            try:
                return self._swap(record, number, commit)
            except Protected:
                record = record.replace(pushed=self.origin.tips.get(record.branch))
                record = record if pushes(record) else record.replace(candidate=record.pushed)
        if not is_approved(record, "merge"):
            return record.waiting("merge_approval", PROTECTED)
        return self._ask_the_server(record, number)

    def _swap(self, record: Round, number: int, commit: str) -> Round:
        """GitHub shows a pull request as merged when its head reaches the base, so the head goes first."""
        origin, branch = self.origin, record.branch
        try:
            if origin.tips.get(branch) != commit:
                origin.push({branch: commit})
                self.pulls.expect_no_status(commit)
        except BranchMoved:
            return record.waiting("next_run", INTERRUPTED)
        if not self.pulls.wait(number, lambda pull: pull.head == commit or not pull.open).open:
            return self.activity.sync(record)
        self.display.status(record, commit)  # It may be a required check.
        try:
            origin.push({record.base_branch: commit, branch: commit})
        except BranchMoved:
            if not self.repository.is_ancestor(commit, origin.head):
                return self._lost_the_race(record, commit)
        return self.activity.merged(record.replace(pushed=commit), commit, None)

    def _lost_the_race(self, record: Round, commit: str) -> Round:
        if self.origin.tips.get(record.branch) != commit:
            return record.waiting("next_run", INTERRUPTED)
        self.display.status(record, commit)
        raise BaseMoved

    def _ask_the_server(self, record: Round, number: int) -> Round:
        """The API cannot pin the base. So look just before, and record afterwards whether it held still."""
        self.origin.refresh()
        if self.origin.head != record.base:
            raise BaseMoved
        try:
            pull = self.pulls.squash(number, record.pushed or "", merge_message(record))
        except Refused as refusal:
            if refusal.status not in (403, 405, 409, 422):
                raise
            reason = f"The base is protected, and GitHub would not merge ({refusal.said}). A person has to merge it."
            return record.waiting("merge_approval", reason)
        self.origin.refresh()
        return self.activity.merged(record, pull.merge_commit or self.origin.head, None)
