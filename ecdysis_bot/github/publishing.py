"""Saving a round on GitHub. The record goes first and its branch goes last, so a kill leaves a trace to tidy by."""

from contextlib import suppress
from dataclasses import dataclass, field

from ecdysis_bot.common.errors import Busy, EcdysisError, UsageError
from ecdysis_bot.common.progress import log
from ecdysis_bot.github import reverts
from ecdysis_bot.github.activity import Activity
from ecdysis_bot.github.branch import Branches
from ecdysis_bot.github.display import Display
from ecdysis_bot.github.origin import BranchMoved, Origin
from ecdysis_bot.github.pulls import Pulls
from ecdysis_bot.github.refusals import Refused
from ecdysis_bot.record.round import UNFINISHED, Round
from ecdysis_bot.repo.history import History
from ecdysis_bot.secrets import Secrets


@dataclass
class Publishing:
    history: History
    origin: Origin
    branches: Branches
    pulls: Pulls
    activity: Activity
    display: Display
    secrets: Secrets
    _stored: dict[str, Round] = field(default_factory=dict)

    def start(self, *, tidy: bool) -> None:
        """Only the lease's holder may tidy: to anyone else, a round that is being wound up looks abandoned."""
        self._stored = {record.id: record for record in self.history.unfinished()}
        if tidy:
            self.origin.push_history()
            for branch in list(self.origin.tips):
                self._tidy(branch)

    def save(self, record: Round) -> Round:
        before = self._stored.get(record.id)
        # A save that failed half way may have opened it.
        if before and not record.pull_request and not _dropped(record):
            record = record.replace(pull_request=before.pull_request)
        if self.branches.changes_workflows(record):
            # A guard is about to reject it. Pushed, it could run, or have GitHub refuse the history for good.
            saved = self.save(record.replace(stage="combine", candidate=None))
            return saved if saved.candidate else saved.replace(stage=record.stage, candidate=record.candidate)
        if before and _only_taken_up(before, record):
            return record
        if record.finished and before and not before.finished:
            record = self._after_last_look(record)
        if not record.finished and (record.spec or record.candidate or record.pull_request):
            record = self._store_with_branch(record, just_edited=not (before and before.candidate))
        if record.finished:
            record = self._store(record)
            self.origin.push_history()
            self._wind_up(record)
        elif record.pushed:
            record = record if record.pull_request else self._open(record)
            if record.pull_request:
                self.display.show(record, record.pull_request.number)
        else:
            record = self._store(record)
            if record.batches:  # Until it has trials, another machine has nothing to take over.
                self.origin.push_history()
        return record

    def _store(self, record: Round) -> Round:
        record, before = self.secrets.scrub_model(record), self._stored.get(record.id)
        if not before or before != record.replace(updated=before.updated):
            self._stored[record.id] = self.history.save(record)
        return self._stored[record.id]

    def _store_with_branch(self, record: Round, *, just_edited: bool) -> Round:
        branches, origin = self.branches, self.origin
        while True:
            tip = origin.tips.get(record.branch)
            # The editor's change and a person's push are joined. Any later push replaces the candidate.
            synced = branches.note_push(record.replace(candidate=None) if just_edited else record, tip, origin.head)
            synced = synced.replace(candidate=record.candidate) if just_edited else synced
            if tip and not synced.finished:
                synced = branches.keep_pushes(synced, tip, origin.head, just_edited=just_edited)
            if synced.finished:
                return synced
            if record.waiting_for == "merge_approval" and not synced.verdict:
                synced = synced.waiting("next_run", UNFINISHED)
            wanted, synced = branches.wanted(synced, tip, origin.head), self._store(synced)
            with suppress(BranchMoved):
                origin.push_history({record.branch: wanted})
                if wanted != tip:
                    self.pulls.expect_no_status(wanted)
                return synced.replace(pushed=wanted)

    def _open(self, record: Round) -> Round:
        try:
            return self._store(self.display.open(record))
        except Refused as refusal:
            if refusal.status == 403:  # It may be long until someone changes the setting.
                self._delete_branch(record)
            raise

    def _after_last_look(self, record: Round) -> Round:
        """What a person did while the bot was making up its mind comes before the bot's own verdict."""
        if record.merged or not record.pull_request or _dropped(record):
            return record
        synced = self.activity.sync(record.waiting("next_run", UNFINISHED))
        news = {action.kind for action in synced.actions[len(record.actions) :]}
        return synced if synced.finished or news - {"approve"} else record

    def _wind_up(self, record: Round) -> None:
        """The round is recorded by now. What fails here is left for the next run, which finds the branch."""
        try:
            if record.pull_request:
                number = record.pull_request.number
                if record.merged and self.pulls.last_seen(number).open:
                    self.pulls.wait(number, lambda pull: not pull.open)
                self.display.show(record, number)
            elif record.branch in self.origin.tips and (pull := self.pulls.find(record.branch)):
                self.pulls.describe(pull.number, pull.title, pull.body, close=True)
            self._delete_branch(record)
        except Busy:
            raise
        except EcdysisError as error:
            log.warning("Round %s is recorded, but its pull request is not up to date. %s", record.id, error)

    def _tidy(self, branch: str) -> None:
        """Finish what a killed run left, and clear away rollback requests that people have settled."""
        try:
            record = self.history.get(branch.rpartition("/")[2])
        except UsageError:
            return
        if record.base_branch != self.origin.base_branch:
            return
        if branch == record.branch and record.finished:
            self._wind_up(record)
        elif branch == reverts.BRANCH_PREFIX + record.id:
            pull = self.pulls.find(branch)
            if pull and pull.merged and not record.reverted:
                self.save(record.replace(reverted=pull.merge_commit))
            if not pull or (not pull.open and self.origin.tips.get(branch) == pull.head):
                with suppress(BranchMoved):
                    self.origin.push({branch: None})

    def _delete_branch(self, record: Round) -> None:
        """Unless it holds commits that would be lost with it."""
        origin, branches, branch = self.origin, self.branches, record.branch
        while tip := origin.tips.get(branch):
            if not (
                origin.keeps(tip) or branches.is_ours(record, tip, origin.head) or branches.has_landed(record, tip)
            ):
                log.warning("The branch %s stays, because someone's commits are only there.", branch)
                return
            with suppress(BranchMoved):
                origin.push({branch: None})


def _dropped(record: Round) -> bool:
    return any(action.kind in ("close", "reject") for action in record.actions)


def _only_taken_up(before: Round, record: Round) -> bool:
    """A run that looks at a round which still waits for a person or for checks should leave no trace."""
    if before.waiting_for not in ("spec_approval", "merge_approval", "checks") or record.reason != UNFINISHED:
        return False
    unsaid = {name: getattr(before, name) for name in ("reason", "waiting_for", "updated", "batches", "pushed")}
    return record.replace(**unsaid) == before
