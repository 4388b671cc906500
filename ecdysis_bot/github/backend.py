"""Rounds as pull requests: the history is pushed, people review, and landing moves a branch on origin."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from time import monotonic
from typing import Literal

from ecdysis_bot.common.errors import EcdysisError, UsageError
from ecdysis_bot.config import Config
from ecdysis_bot.github.actions.clock import job_seconds
from ecdysis_bot.github.activity import Activity
from ecdysis_bot.github.branch import Branches
from ecdysis_bot.github.commands import Commands, is_approved
from ecdysis_bot.github.comments import Comments
from ecdysis_bot.github.connection import Connection
from ecdysis_bot.github.display import Display
from ecdysis_bot.github.lease import Lease
from ecdysis_bot.github.merge_queue import MergeQueue
from ecdysis_bot.github.merging import INTERRUPTED, Merging
from ecdysis_bot.github.origin import Origin
from ecdysis_bot.github.protected_merging import ProtectedMerging
from ecdysis_bot.github.protection import Rules, read_rules
from ecdysis_bot.github.publishing import Publishing
from ecdysis_bot.github.pulls import Pulls
from ecdysis_bot.github.refusals import Protected
from ecdysis_bot.github.reverts import Reverts
from ecdysis_bot.github.waiting import Timer, Wait
from ecdysis_bot.record.round import UNFINISHED, Round
from ecdysis_bot.repo.backend import BaseMoved
from ecdysis_bot.repo.history import History
from ecdysis_bot.repo.local_backend import local_lock
from ecdysis_bot.repo.repository import Repository
from ecdysis_bot.report import markdown


class GitHubBackend:
    name: Literal["github"] = "github"

    def __init__(
        self,
        connection: Connection,
        repository: Repository,
        history: History,
        config_of: Callable[[str], Config],
        base_branch: str | None,
    ) -> None:
        self.base_branch = base_branch or connection.details.default_branch
        if self.base_branch.startswith("ecdysis/"):
            raise UsageError(f"`{self.base_branch}` is one of the bot's own branches. Name another with --base.")
        self._repository, self._config_of, self._secrets = repository, config_of, connection.secrets
        self._touched: dict[str, Round] = {}
        self._just_synced: object = None
        self._connection, self._deadline = connection, monotonic() + job_seconds()

        self._lease = Lease(connection, repository)
        self._origin = origin = Origin(connection.remote, repository, history, self._lease, self.base_branch)
        self._pulls = pulls = Pulls(connection)
        branches, comments = Branches(repository, connection.secrets), Comments(connection)
        self._commands = commands = Commands(connection, comments)
        self._display = display = Display(origin, pulls, comments, commands, self._same_inputs)
        self._activity = activity = Activity(repository, origin, branches, pulls, commands, self._same_inputs)
        self._publishing = Publishing(history, origin, branches, pulls, activity, display, connection.secrets)
        self._branches, self._queue = branches, MergeQueue(connection, self.base_branch)
        self._merging = merging = Merging(repository, origin, pulls, activity, display)
        self._protected = ProtectedMerging(
            connection, repository, origin, branches, pulls, self._queue, merging, self.save
        )
        self._reverts = Reverts(connection, repository, origin, pulls, display)

    @contextmanager
    def exclusive(self, *, across_machines: bool = True) -> Iterator[None]:
        lease = self._lease.held() if across_machines else nullcontext()
        with local_lock(self._repository), lease, self._origin.sharing_history():
            self._publishing.start(tidy=across_machines)
            try:
                yield
            except BaseException:
                with suppress(EcdysisError):  # What was saved on the way out lets another machine go on.
                    self._origin.push_history()
                raise
            else:
                self._origin.push_history()
                if across_machines:
                    with suppress(EcdysisError):  # The next run tries again.
                        self._origin.delete_job_ref()
            finally:
                self._write_job_summary()

    def head(self) -> str:
        self._origin.refresh()
        return self._origin.head

    def sync(self, record: Round) -> Round:
        record = self._activity.sync(record)
        self._just_synced = _judged(record)
        if record.verdict and not record.finished:
            self._display.status(record, record.pushed)  # A base that moved takes the green away at once.
        return self._secrets.scrub_model(record)

    def wait_for_approval(self, record: Round, before: Literal["editing", "landing"]) -> Round | None:
        if held := self._held_by_comment(record, before):
            return held
        approval = self._config_of(self._origin.head).github.approval
        if approval == "spec" and not is_approved(record, "spec"):
            return record.waiting("spec_approval", "The spec needs approval before the round goes on.")
        if before == "editing" or approval != "merge" or is_approved(record, "merge"):
            return None
        if (rules := read_rules(self._connection, self.base_branch)).binding:
            record = self._protected.with_final_head(record, rules)
        if record.finished:
            return record
        return record.waiting("merge_approval", "The change passed the gate, and needs approval to merge.")

    def save(self, record: Round) -> Round:
        self._lease.check()
        self._touched[record.id] = record
        self._touched[record.id] = self._publishing.save(record)
        return self._touched[record.id]

    def land(self, record: Round, commit: str) -> Round:
        # No work lies between a look that already had this verdict and the landing, so another would show nothing new.
        synced = record if self._just_synced == _judged(record) else self.sync(record)
        rules, timer = read_rules(self._connection, self.base_branch), Timer(self._deadline)
        try:
            while isinstance(outcome := self._try_landing(synced, commit, rules), Wait):
                if not timer.pause(outcome):
                    return outcome.record
                synced = self.sync(outcome.record.waiting("next_run", UNFINISHED))
            return outcome
        finally:
            self._queue.leave()  # Unwatched, it could merge onto a base that was not scored.

    def undo(self, record: Round, head: str, revert: str, reason: str) -> Round:
        return self._reverts.undo(record, head, revert, reason)

    def _try_landing(self, record: Round, commit: str, rules: Rules) -> Round | Wait:
        if record.verdict and not record.finished:
            if held := self._held_by_comment(record, "landing"):
                return held
            if self._origin.head != record.base:
                raise BaseMoved
            record = self._protected.with_final_head(record, rules) if rules.binding else record
        if record.finished or not (record.verdict and record.candidate and record.pull_request):
            return _interrupted(record)
        if rules.binding or self._branches.is_landing(record, record.candidate):
            commit = record.candidate
        if not (pull := self._merging.show_head(record, record.pull_request.number, commit)):
            return _interrupted(self.sync(record))
        if not rules.binding:
            with suppress(Protected):  # By a rule that the API does not show.
                return self._merging.push(record, commit)
            record, rules = record.replace(candidate=commit, pushed=commit), rules.replace(pull_request=True)
        return self._protected.land(record, pull, rules)

    def _held_by_comment(self, record: Round, before: Literal["editing", "landing"]) -> Round | None:
        if record.pull_request and self._commands.is_held(record, self._pulls.last_seen(record.pull_request.number)):
            reason = "A comment that was edited or unclear may be meant to stop the round, so it needs a clear command."
            return record.waiting("spec_approval" if before == "editing" else "merge_approval", reason)
        return None

    def _same_inputs(self, one: str, other: str) -> bool:
        return self._repository.same_inputs(one, other, self._config_of(one))

    def _write_job_summary(self) -> None:
        records, self._touched = self._touched.values(), {}
        if path := os.environ.get("GITHUB_STEP_SUMMARY"):
            with suppress(OSError), Path(path).open("a", encoding="utf-8") as summary:
                for record in records:
                    link = f"\n{record.pull_request.url}\n" if record.pull_request else ""
                    summary.write(self._secrets.scrub(f"{markdown.summary(record)}{link}\n"))


def _interrupted(record: Round) -> Round:
    return record if record.finished else record.waiting("next_run", INTERRUPTED)


def _judged(record: Round) -> object:
    return record.base, record.candidate, record.verdict
