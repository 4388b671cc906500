"""Rolling a round back: straight onto the base, or by a pull request of its own where the base is protected."""

from contextlib import suppress
from dataclasses import dataclass

from ecdysis_bot.common.progress import log
from ecdysis_bot.github.connection import Connection
from ecdysis_bot.github.display import Display
from ecdysis_bot.github.origin import BranchMoved, Origin
from ecdysis_bot.github.protection import read_rules
from ecdysis_bot.github.pulls import Pulls
from ecdysis_bot.github.refusals import Protected
from ecdysis_bot.github.signing import signed_copy
from ecdysis_bot.record.round import Round
from ecdysis_bot.repo.backend import BaseMoved
from ecdysis_bot.repo.repository import Repository
from ecdysis_bot.report import markdown
from ecdysis_bot.report.text import quoted

BRANCH_PREFIX = "ecdysis/revert/"


@dataclass
class Reverts:
    connection: Connection
    repository: Repository
    origin: Origin
    pulls: Pulls
    display: Display

    def undo(self, record: Round, head: str, revert: str, reason: str) -> Round:
        base_branch = self.origin.base_branch
        if self.origin.head != head:
            raise BaseMoved
        try:
            rules = read_rules(self.connection, base_branch)
            if not rules.binding or (rules.own_token and not rules.pull_request):
                with suppress(Protected):
                    self.origin.push({base_branch: revert})
                    return record.replace(reverted=revert)
            return self._offer(record, revert, reason)
        except BranchMoved:
            raise BaseMoved from None

    def _offer(self, record: Round, revert: str, reason: str) -> Round:
        branch = BRANCH_PREFIX + record.id
        pull = self.pulls.find(branch)
        if not pull or not pull.open:
            self.origin.push({branch: revert})
            if (signed := signed_copy(self.connection, self.repository, revert)) != revert:
                self.origin.push({branch: signed})
            title = f'Revert "{markdown.title(record)}"'
            pull = self.pulls.open(branch, self.origin.base_branch, title, _body(record, reason))
        log.info("The base is protected, so the rollback waits for a person to merge %s", pull.url)
        *earlier, request = record.actions
        earlier = [action for action in earlier if action.subject != pull.url]
        record = record.replace(actions=(*earlier, request.replace(subject=pull.url)))
        self.display.note_revert(record, f"The base is protected, so merging {pull.url} undoes this change.")
        return record


def _body(record: Round, reason: str) -> str:
    source = f" ({record.pull_request.url})" if record.pull_request else ""
    return (
        f"Merging this rolls back round {record.id}{source}. Closing it keeps the change.\n\n"
        f"{quoted(reason[:5000])}\n\n"
        # A squash merge may take its message from here, and this line is how the bot notices a revert.
        f"This reverts commit {record.merged}."
    )
