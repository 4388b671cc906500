"""One round. Each step skips work that the record already holds, so starting and resuming are the same thing."""

from collections.abc import Callable, Iterator
from functools import cache

from ecdysis_bot import landing
from ecdysis_bot.dossier import Dossier
from ecdysis_bot.editor.protocol import NoEdit
from ecdysis_bot.fdcr.review import review
from ecdysis_bot.logbook import Logbook
from ecdysis_bot.parts import Parts
from ecdysis_bot.record import Round
from ecdysis_bot.report.commit import candidate_message


def play(parts: Parts, record: Round) -> Round:
    """Take the round as far as it can go: to its end, or to something that it has to wait for."""
    with Logbook(parts, record) as logbook:
        for step in Steps(parts, logbook):
            logbook.write(step(logbook.record))
            if logbook.record.waiting_for != "next_run":
                break
    return logbook.record


class Steps:
    def __init__(self, parts: Parts, logbook: Logbook) -> None:
        self._parts, self._logbook = parts, logbook
        self._dossier = cache(lambda base: Dossier(parts, logbook.record.id, base))

    def __iter__(self) -> Iterator[Callable[[Round], Round]]:
        # The second time through does nothing, unless the base moved or a person acted during the first.
        for _ in range(2):
            yield from (self.catch_up, self.review, self.await_approval, self.edit)
            yield from (self.follow_base, self.guard, self.judge)
        yield self.land

    def catch_up(self, record: Round) -> Round:
        return landing.catch_up(self._parts, record)

    def follow_base(self, record: Round) -> Round:
        return record if record.verdict else landing.follow_base(self._parts, record)

    def review(self, record: Round) -> Round:
        if record.spec or record.candidate:
            return record
        record, dossier = self._measured(record), self._dossier(record.base)
        if not dossier.groups:
            shown = " that the review may see" if dossier.baseline.hidden else ""
            return record.ended("no_failures", f"Every task{shown} passes, so there is nothing to fix.")
        record = self._logbook.write(record.replace(groups=dossier.groups, model=self._parts.config.model.name))
        self._parts.budget.check(rollouts=len(dossier.baseline.tasks))  # No candidate can merge on less.
        outcome = review(self._parts.model, dossier.case(record), self._parts.config.review.passes)
        record = record.reviewed(outcome)
        return record if outcome.spec else record.ended("no_candidate", f"The review gave no spec. {outcome.problem}")

    def await_approval(self, record: Round) -> Round:
        return record if record.candidate else self._parts.venue.hold(record, "editing") or record

    def edit(self, record: Round) -> Round:
        if record.candidate or not record.spec:
            return record
        self._parts.budget.check()
        dossier = self._dossier(record.base)
        try:
            changes = dossier.edit(record.spec)
        except NoEdit as why:
            return record.ended("no_candidate", str(why))
        if dossier.guards.holds_secret(changes):
            return record.ended("rejected", "The candidate held the value of a secret, so it was not kept.")
        return record.replace(candidate=self._parts.repository.commit(record.base, changes, candidate_message(record)))

    def guard(self, record: Round) -> Round:
        if record.verdict or not record.candidate:
            return record
        changes = self._parts.repository.changes(record.base, record.candidate)
        if not changes:
            return record.without_candidate().ended("no_candidate", "The candidate changes nothing.")
        record, guards = self._measured(record), self._dossier(record.base).guards
        record = record.replace(files=tuple(changes), change_id=guards.delta(changes).id)
        if objections := guards.objections(changes):
            record = record.without_candidate() if guards.holds_secret(changes) else record
            return record.ended("rejected", f"A guard stopped the candidate. {' '.join(objections)}")
        return record

    def judge(self, record: Round) -> Round:
        if record.verdict or not (record.candidate and record.change_id):
            return record
        targets = record.spec.target_tasks if record.spec else ()
        verdict = self._parts.bench.judge(record.id, record.base, record.candidate, targets, self._logbook.checkpoint)
        if self._logbook.record.candidate != record.candidate or self._logbook.record.finished:
            return self._logbook.record  # A person acted meanwhile, and the verdict is not about what they left.
        # The gate may have measured the base anew.
        baseline = self._parts.bench.baseline(record.id, record.base, None)
        record = self._logbook.record.replace(verdict=verdict, baseline=baseline)
        return record if verdict.outcome == "better" else record.ended(verdict.outcome, verdict.reason)

    def land(self, record: Round) -> Round:
        return landing.land(self._parts, record)

    def _measured(self, record: Round) -> Round:
        dossier = self._dossier(record.base)
        return record.replace(baseline=dossier.baseline, drift=dossier.drift)
