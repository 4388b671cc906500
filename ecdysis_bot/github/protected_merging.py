"""Landing under a branch's rules: one steady head, then its checks and reviews, then the merge that the rules allow."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta

from ecdysis_bot.github.branch import Branches, pushes
from ecdysis_bot.github.connection import Connection
from ecdysis_bot.github.merge_queue import MergeQueue
from ecdysis_bot.github.merging import Merging
from ecdysis_bot.github.origin import Origin
from ecdysis_bot.github.protection import Rules
from ecdysis_bot.github.pulls import Pull, Pulls
from ecdysis_bot.github.refusals import USE_AN_APP, Protected, Refused
from ecdysis_bot.github.required_checks import Checks, read_checks
from ecdysis_bot.github.signing import is_signed, signed_copy
from ecdysis_bot.github.waiting import Wait
from ecdysis_bot.record.round import Round, now
from ecdysis_bot.repo.repository import Repository
from ecdysis_bot.report.commit import merge_message
from ecdysis_bot.report.wording import count, some

SECONDS_TO_SETTLE, SECONDS_TO_START, SECONDS_TO_FINISH = 30, 120, 3600
"""For GitHub to work out whether it would merge, for a check to start, and for the checks to end."""
TIME_TO_RERUN = timedelta(hours=12)
"""From the round's start. A failed check may be flaky, and the change has been paid for."""

_BLOCKED = ("blocked", "behind", "dirty", "draft", "unknown")
_UNSIGNED = f"it takes only signed commits, and GitHub signs none for this token. {USE_AN_APP}"


@dataclass
class ProtectedMerging:
    connection: Connection
    repository: Repository
    origin: Origin
    branches: Branches
    pulls: Pulls
    queue: MergeQueue
    merging: Merging
    save: Callable[[Round], Round]

    def with_final_head(self, record: Round, rules: Rules) -> Round:
        """Put the commit that will land on the branch, once: checks and reviews hold for one commit only."""
        if record.candidate != self.origin.tips.get(record.branch):
            record = self.save(record)
        # A person's commits stay, unless the bot's unsigned ones among them would block the merge.
        if not (head := record.candidate) or not record.verdict or (pushes(record) and not rules.signatures):
            return record
        if not self.branches.is_landing(record, head):
            head = self.repository.commit_tree(f"{head}^{{tree}}", [record.base], merge_message(record))
        elif is_signed(self.repository, head) or not rules.signatures:
            return record
        # Also where no rule is known to ask for it: most tokens may not read all of classic protection.
        return self.save(record.replace(candidate=signed_copy(self.connection, self.repository, head)))

    def land(self, record: Round, pull: Pull, rules: Rules) -> Round | Wait:
        checks = read_checks(self.connection, pull.head, rules.checks)
        if unmet := self._unmet(record, pull, rules, checks):
            return unmet
        try:
            if (entries := self.queue.entries()) is not None:
                return self._through_queue(record, pull, rules, entries)
            if pull.merge_state in _BLOCKED and not rules.own_token:
                return _blocked(record, checks, f"GitHub calls the pull request {pull.merge_state}")
            if not rules.pull_request and self.branches.is_landing(record, pull.head):
                with suppress(Protected):
                    return self.merging.push(record, pull.head)
            # GitHub does not sign what it rebases.
            method = next((each for each in rules.methods if each != "rebase" or not rules.signatures), "squash")
            return self.merging.ask_the_server(record, pull, method, bypass=rules.own_token)
        except Refused as refusal:
            if refusal.status not in (400, 403, 405, 409, 422):
                raise
            return _blocked(record, checks, f"GitHub would not merge ({refusal.said})")

    def _unmet(self, record: Round, pull: Pull, rules: Rules, checks: Checks) -> Round | Wait | None:
        if failed := some(checks.failed, 5):
            if now() - record.started > TIME_TO_RERUN:
                return record.ended("rejected", f"The change passed the gate, but a required check failed: {failed}.")
            return record.waiting(
                "checks", f"A required check failed: {failed}. Run it again, or the round is rejected."
            )
        if rules.signatures and not is_signed(self.repository, pull.head):
            return _for_a_person(record, _UNSIGNED)
        if rules.exempt:
            return _for_a_person(record, "this token is exempt from its rules, so a person has to merge.")
        if rules.approvals and self.pulls.approvals(pull.number) < rules.approvals:
            return _for_a_person(record, f"it needs {count(rules.approvals, 'approving review')}.")
        if not checks.awaited:
            return None
        reason = f"The change passed the gate, and waits for required checks: {some(checks.awaited, 5)}."
        if checks.running:
            return Wait(record.waiting("checks", reason), SECONDS_TO_FINISH)
        if self.connection.is_actions_token:
            reason += f' GITHUB_TOKEN starts no workflow, so click "Approve workflows to run". {USE_AN_APP}'
        return Wait(record.waiting("checks", reason), SECONDS_TO_START)

    def _through_queue(self, record: Round, pull: Pull, rules: Rules, entries: list[int]) -> Round | Wait:
        """Only from the front does a queue merge onto the base that was scored."""
        if self.connection.is_actions_token and rules.checks and pull.number not in entries:
            return _for_a_person(record, f"its merge queue runs no checks for GITHUB_TOKEN. {USE_AN_APP}")
        if entries and entries[0] != pull.number:
            self.queue.leave()
            reason = "The change passed the gate, and waits for the merge queue to empty."
            return Wait(record.waiting("checks", reason), SECONDS_TO_FINISH)
        if not entries and self.queue.joined:
            return Wait(_for_a_person(record, "its merge queue dropped the pull request."), SECONDS_TO_SETTLE)
        if not entries:
            self.merging.require_steady_base(record)
            self.queue.join(pull)
        # The queue has a time limit of its own.
        return Wait(record.waiting("checks", "The change passed the gate, and waits for the merge queue."), math.inf)


def _blocked(record: Round, checks: Checks, said: str) -> Wait:
    if checks.running:
        return Wait(
            record.waiting("checks", f"The change passed the gate. {said} while checks run."), SECONDS_TO_FINISH
        )
    return Wait(_for_a_person(record, f"a rule is not met: {said}."), SECONDS_TO_SETTLE)


def _for_a_person(record: Round, why: str) -> Round:
    return record.waiting("merge_approval", f"The change passed the gate. The base is protected, and {why}")
