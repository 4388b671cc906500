"""Many rounds, and when to stop."""

from collections.abc import Iterator, Sequence

from ecdysis_bot.errors import BudgetSpent, EcdysisError
from ecdysis_bot.fdcr.spec import Spec
from ecdysis_bot.files import Changes
from ecdysis_bot.frozen_run import scores
from ecdysis_bot.parts import Parts
from ecdysis_bot.progress import log, step
from ecdysis_bot.record import Round
from ecdysis_bot.repo.trails import unrecorded_reverts
from ecdysis_bot.report.commit import candidate_message
from ecdysis_bot.round import play


def take_stock(parts: Parts) -> list[Round]:
    """Record reverts made by hand, and take up what an earlier run left. Returns its rounds, oldest first."""
    repository, venue = parts.repository, parts.venue
    parts.secrets.require_absent("folder or branch", repository.folder, venue.base_branch)
    for record in unrecorded_reverts(repository, parts.history, venue.head()):
        log.info("Round %s was %s.", record.id, "reverted" if record.reverted else "restored")
        venue.save(parts.secrets.scrub_model(record))
    ours = (venue.name, repository.folder, venue.base_branch)
    unfinished = [r for r in reversed(parts.history.unfinished()) if (r.venue, r.folder, r.base_branch) == ours]
    if unfinished:
        parts.bench.resume([batch for record in unfinished for batch in record.batches])
    else:
        parts.bench.forget()
    return unfinished


def new_round(parts: Parts) -> Round:
    venue = parts.venue
    return Round(venue=venue.name, folder=parts.repository.folder, base_branch=venue.base_branch, base=venue.head())


def one_round(parts: Parts) -> Round:
    """An unfinished round if there is one, or else a new one."""
    with parts.venue.exclusive():
        unfinished = take_stock(parts)
        return _last(parts, _played(parts, unfinished[0] if unfinished else new_round(parts)))


def resume(parts: Parts) -> Round | None:
    with parts.venue.exclusive():
        if unfinished := take_stock(parts):
            return _last(parts, _played(parts, unfinished[0]))
        log.info("No round is waiting.")
        return None


def train(parts: Parts, rounds: int, patience: int | None = None) -> Iterator[Round]:
    """Each round as it ends. An unfinished round goes first, and none starts while one is waiting."""
    with parts.venue.exclusive():
        unfinished, first = take_stock(parts), parts.venue.head()
        counted: list[Round] = []
        while True:
            before = unfinished.pop(0) if unfinished else new_round(parts)
            record = _played(parts, before, f" ({len(counted) + 1} of {rounds})")
            # Noting that a person merged or closed last night's round is not tonight's round.
            if not (record.pull_request and record.finished and record.usage == before.usage):
                counted.append(record)
            if len(counted) == rounds:
                break
            if stop := _reason_to_stop(parts, record, counted, patience):
                log.info("Stopping. %s", stop)
                break
            yield record
        if parts.config.tasks.test and record.finished:
            record = _with_test_scores(parts, record, first)
        yield _last(parts, record)


def try_changes(parts: Parts, changes: Changes, spec: Spec) -> Round:
    with parts.venue.exclusive():
        if unfinished := take_stock(parts):
            raise EcdysisError(f"Round {unfinished[0].id} is unfinished. Run `ecdysis-bot round` to take it up first.")
        if any(file and parts.secrets.found_in(file.content) for file in changes.values()):
            raise EcdysisError("The change holds the value of a secret. Take that out and try again.")
        record = new_round(parts).replace(spec=spec)
        candidate = parts.repository.commit(record.base, changes, candidate_message(record))
        return _last(parts, _played(parts, record.replace(candidate=candidate)))


def _played(parts: Parts, record: Round, place: str = "") -> Round:
    log.info("Round %s%s on %s", record.id, place, record.base_branch)
    record = play(parts, record)
    while parts.links.renew() and not record.finished:
        record = play(parts, record)
    return record


def _last(parts: Parts, record: Round) -> Round:
    """Only an unfinished round needs the invocation's trials on disk."""
    if record.finished:
        parts.bench.forget()
    return record


def _reason_to_stop(parts: Parts, last: Round, played: Sequence[Round], patience: int | None) -> str | None:
    if last.status in ("error", "waiting"):
        return "The round ended in an error." if last.status == "error" else "The round is waiting."
    if last.status == "no_failures":
        return "No failures are left."
    if patience and len(played) >= patience and not any(record.merged for record in played[-patience:]):
        return f"Nothing merged in the last {patience} rounds." if patience > 1 else "The last round did not merge."
    if parts.repository.config(parts.venue.head()) != parts.config:
        return "The config changed."
    try:
        parts.budget.check(rollouts=len(last.baseline.tasks) if last.baseline else 1)
    except BudgetSpent as spent:
        return str(spent)
    return None if last.baseline or last.spec else "The budget does not cover a baseline."


def _with_test_scores(parts: Parts, record: Round, first: str) -> Round:
    """The first and the final harness on tasks that no round reviewed or gated."""
    before, config = parts.budget.spent, parts.config
    try:
        with step("Scoring the first and the final harness on the test tasks"):
            sign = config.collector.pass_mark(()).sign
            test = scores(parts.collector, first, parts.venue.head(), config.tasks.test, config.gate.trials, sign)
    except EcdysisError as error:
        log.warning("The test tasks were not scored. %s", error)
        return record
    return parts.venue.save(record.replace(test=test, usage=record.usage + (parts.budget.spent - before)))
