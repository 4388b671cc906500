"""Keeps a round's record saved while it runs, and records why it stopped when something goes wrong."""

import shutil
from contextlib import ExitStack, suppress
from types import TracebackType
from typing import Self

from ecdysis_bot.budget import Usage
from ecdysis_bot.common.errors import BudgetSpent, Busy, EcdysisError, Outage, Paused, UsageError
from ecdysis_bot.record.round import UNFINISHED, Round
from ecdysis_bot.round.candidates import keep_runs
from ecdysis_bot.round.services import Services

MOST_ERRORS = 3


class Checkpoint:
    def __init__(self, services: Services, record: Round) -> None:
        self._services, self._counted = services, services.budget.spent
        self._turns = services.repository.state_dir / "turns" / record.id
        self._usage_file = self._turns / "usage.json"
        self._saved: Round | None = None
        self._resources = ExitStack()
        self.record = record if record.finished else record.waiting("next_run", UNFINISHED)

    def __enter__(self) -> Self:
        self._resources.enter_context(self._services.model.remembering(self._turns))
        with suppress(FileNotFoundError, ValueError):
            tally = Usage.model_validate_json(self._usage_file.read_bytes())
            if tally.model_calls >= self.record.usage.model_calls and tally.rollouts >= self.record.usage.rollouts:
                self.record = self.record.replace(usage=tally)
        self._services.budget.on_spend = self._save_usage
        return self

    def save(self, record: Round) -> Round:
        self.record = self._with_progress(record)
        if self.record != self._saved:
            self.record = self._saved = self._services.backend.save(self._services.secrets.scrub_model(self.record))
        return self.record

    def share_trials(self) -> None:
        """Share the trials so far with the next runner."""
        if _is_shared(self.record):
            self.save(self.record)

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> bool:
        self._services.budget.on_spend = None
        self._resources.close()
        handled = error is not None and self._record_stop(error)
        keep_runs(self._services, self.record)
        if self.record.finished:
            shutil.rmtree(self._turns, ignore_errors=True)
        return handled

    def _record_stop(self, error: BaseException) -> bool:
        if self.record.finished or isinstance(error, Busy):
            return False
        if isinstance(error, BudgetSpent):
            self.save(self.record.ended("inconclusive", str(error)))
        elif isinstance(error, Paused):
            self.save(self.record.waiting("next_run", str(error)))
        elif isinstance(error, EcdysisError | OSError):
            if self._may_have_hit_the_baseline(error):
                store = self._services.runner.store
                store.drop(*store.in_use)
                self.record = self.record.replace(baseline=None, groups=())
            # Whatever broke may break the saving too, and the first error is the one to show.
            with suppress(EcdysisError, OSError):
                self.save(_failed(self.record, error))
            return not isinstance(error, UsageError)
        else:
            if isinstance(error, KeyboardInterrupt) and self._saved:
                self._services.history.save(self._services.secrets.scrub_model(self._with_progress(self.record)))
            return False
        return True

    def _may_have_hit_the_baseline(self, error: BaseException) -> bool:
        """An eval that shares the roles' server or key may have written 0 where it should have written no score.

        Any change would beat such a baseline. An outage can start half way, while a wrong key fails every task.
        """
        record = self.record
        if not record.baseline or record.spec or self._usage().model_calls:
            return False
        nothing_passed = all(map(record.baseline.pass_mark.fails, record.baseline.tasks.values()))
        return isinstance(error, Outage) or nothing_passed

    def _save_usage(self) -> None:
        """The record is saved between steps. This counts what a run killed inside one had spent."""
        with suppress(OSError):
            self._usage_file.write_text(self._usage().model_dump_json())

    def _usage(self) -> Usage:
        return self.record.usage + (self._services.budget.spent - self._counted)

    def _with_progress(self, record: Round) -> Round:
        spent = self._services.budget.spent
        usage, self._counted = record.usage + (spent - self._counted), spent
        return record.replace(usage=usage, batches=self._services.runner.store.batches() if _is_shared(record) else ())


def _failed(record: Round, error: BaseException) -> Round:
    """The next run tries again, unless the spec or the candidate itself seems to be the cause.

    On GitHub that is for a person to say, by closing the pull request.
    """
    if record.spec and not (record.verdict or record.backend == "github" or isinstance(error, Outage | OSError)):
        record = record.replace(errors=record.errors + 1)
        if record.errors >= MOST_ERRORS:
            return record.ended("error", str(error))
    return record.replace(status="error", reason=str(error), waiting_for="next_run")


def _is_shared(record: Round) -> bool:
    """Only a round on GitHub is taken up by another machine. A local one finds its trials on disk."""
    return record.backend == "github" and not record.finished
