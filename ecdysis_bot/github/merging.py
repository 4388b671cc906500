"""Moving the base: by a compare-and-swap where the bot may push, or else by asking the server."""

from dataclasses import dataclass

from ecdysis_bot.github.activity import Activity
from ecdysis_bot.github.display import Display
from ecdysis_bot.github.origin import BranchMoved, Origin
from ecdysis_bot.github.pulls import Pull, Pulls
from ecdysis_bot.record.round import Round
from ecdysis_bot.repo.backend import BaseMoved
from ecdysis_bot.repo.repository import Repository
from ecdysis_bot.report.commit import merge_message

INTERRUPTED = "A person acted on the pull request as it was about to land. The next run takes that in."


@dataclass
class Merging:
    repository: Repository
    origin: Origin
    pulls: Pulls
    activity: Activity
    display: Display

    def show_head(self, record: Round, number: int, commit: str) -> Pull | None:
        """GitHub shows a pull request as merged when its head reaches the base, so the head goes first.

        None if a person got in between.
        """
        try:
            if self.origin.tips.get(record.branch) != commit:
                self.origin.push({record.branch: commit})
                self.pulls.expect_no_status(commit)
        except BranchMoved:
            return None
        pull = self.pulls.wait(number, lambda pull: pull.head == commit or not pull.open)
        if not pull.open:
            return None
        self.display.status(record, commit)  # It may be a required check.
        return pull if pull.head == commit else pull.replace(head=commit, merge_state="unknown")

    def push(self, record: Round, commit: str) -> Round:
        origin = self.origin
        try:
            origin.push({record.base_branch: commit, record.branch: commit})
        except BranchMoved:
            if not self.repository.is_ancestor(commit, origin.head):
                return self._lost_the_race(record, commit)
        return self.activity.merged(record.replace(pushed=commit), commit, None)

    def ask_the_server(self, record: Round, pull: Pull, method: str, *, bypass: bool) -> Round:
        """The API cannot pin the base. So look just before, and record afterwards whether it held still."""
        self.require_steady_base(record)
        commit = self.pulls.merge(pull, merge_message(record), method, bypass=bypass)
        self.origin.refresh()
        return self.activity.merged(record, commit, None)

    def require_steady_base(self, record: Round) -> None:
        self.origin.refresh()
        if self.origin.head != record.base:
            raise BaseMoved

    def _lost_the_race(self, record: Round, commit: str) -> Round:
        if self.origin.tips.get(record.branch) != commit:
            return record.waiting("next_run", INTERRUPTED)
        self.display.status(record, commit)
        raise BaseMoved
