"""The combine step: the fixes that screening kept become the round's one candidate, if that is worth a test yet."""

from ecdysis_bot.common.files import Changes
from ecdysis_bot.common.phrases import count
from ecdysis_bot.editor.protocol import NoEdit
from ecdysis_bot.record.fix import Fix
from ecdysis_bot.record.round import Round
from ecdysis_bot.repo.combine import combined
from ecdysis_bot.report.commit import candidate_message
from ecdysis_bot.round import fix_rules
from ecdysis_bot.round.context import RoundContext
from ecdysis_bot.round.edit_job import FixEditor

_OTHERS = "Other fixes of this round are in the files already. Keep them, and make this one so that all work together."


def combine(context: RoundContext, record: Round) -> Round:
    services, kept = context.services, record.fixes_that("kept")
    if not fix_rules.is_news(kept):
        return _without_survivors(context, record)
    suite, gains = context.measure(record).suite, [(fix.gain - fix.loss, fix.reach) for fix in kept]
    may_wait = context.more_rounds and fix_rules.can_wait(services.budget, len(suite.tasks))
    if may_wait and services.config.gate.rule != "strict" and services.screener.is_lost_in_noise(suite, gains):
        return record.ended(
            "inconclusive",
            f"Screening kept {count(len(kept), 'change')}, with too small a gain to prove on this suite yet. "
            "The next round adds to that.",
        )
    joined, changes = _joined(context, record, check_each=False)
    commit = services.repository.commit(record.base, changes, candidate_message(joined))
    if len(kept) > 1 and services.check.failure(record.base, commit):
        joined, changes = _joined(context, record, check_each=True)
        commit = services.repository.commit(record.base, changes, candidate_message(joined))
    return joined.with_candidate(commit) if changes else _without_survivors(context, joined)


def _joined(context: RoundContext, record: Round, check_each: bool) -> tuple[Round, Changes]:
    """The most promising first. A fix that does not fit with those before it is made again on top of them."""
    services, evidence = context.services, context.measure(record)
    repository, base = services.repository, record.base
    so_far: Changes = {}

    def problem(changes: Changes) -> str:
        if objections := evidence.guards.objections(changes):
            return " ".join(objections)
        failed = check_each and services.check.failure(base, repository.commit(base, changes, "Check the fixes"))
        return "Together with the other fixes it fails `check`." if failed else ""

    def add(fix: Fix) -> tuple[Changes, str]:
        changes = combined(repository, base, so_far, repository.changes(base, str(fix.commit)))
        why = "It conflicts with another fix." if changes is None else problem(changes)
        if why and so_far:
            try:
                changes = FixEditor(services, evidence, record, fix).changes(so_far, f"{_OTHERS} {why}")
            except NoEdit:
                return so_far, why
            why = why if changes == so_far else problem(changes)
        if not why and changes == so_far:
            why = "Another fix already makes this change."
        return so_far if why or changes is None else changes, why

    for fix in sorted(record.fixes_that("kept"), key=lambda fix: (fix.verdicts, fix.loss - fix.gain)):
        so_far, why = add(fix)
        record = record.with_fixes([fix], [fix_rules.dropped(fix, why)]) if why else record
    return record, so_far


def _without_survivors(context: RoundContext, record: Round) -> Round:
    """The first fix's last attempt stands for the round, so that its diff can be read and is not tried again."""
    own = [fix for fix in record.fixes if not fix.carried_from] or list(record.fixes)
    output = "" if own[0].latest.commit else own[0].latest.details  # The editor's own, which `public` cuts off.
    reason = own[0].problem + output if len(own) == 1 else f"None of the {len(own)} fixes was kept."
    if commit := next((fix.latest.commit for fix in own if fix.latest.commit), None):
        changes, guards = context.services.repository.changes(record.base, commit), context.measure(record).guards
        record = record.replace(candidate=commit, files=tuple(changes), change_id=guards.delta(changes).id)
    edited = commit or not all(fix.latest.passed_guards for fix in own)
    return record.ended("rejected" if edited else "no_candidate", reason)
