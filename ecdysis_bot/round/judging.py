"""The judge step: the guards, `check` and the gate, on the round's candidate."""

from contextlib import suppress
from functools import cache, partial

from ecdysis_bot.common.errors import BudgetSpent
from ecdysis_bot.evaluation.baseline import baseline_of
from ecdysis_bot.evaluation.judge import Judge
from ecdysis_bot.evaluation.placebo import placebo
from ecdysis_bot.gate.blame import Breakage
from ecdysis_bot.record.round import Round
from ecdysis_bot.round import feedback, fix_rules
from ecdysis_bot.round.context import RoundContext


def judge(context: RoundContext, record: Round) -> Round:
    services, checkpoint, candidate = context.services, context.checkpoint, str(record.candidate)
    if not (changes := services.repository.changes(record.base, candidate)):
        return record.without_candidate().ended("no_candidate", "The candidate changes nothing.")
    evidence = context.measure(record)
    guards = evidence.guards
    record = record.replace(
        baseline=evidence.baseline, drift=evidence.drift, files=tuple(changes), change_id=guards.delta(changes).id
    )
    if objections := guards.objections(changes):
        record = record.without_candidate() if guards.holds_secret(changes) else record
        return _stopped(record, f"A guard stopped the candidate. {' '.join(objections)}")
    if (record := checkpoint.save(record)).finished or not record.change_id:
        return record  # A person closed the pull request or pushed to it.
    if output := services.check.failure(record.base, candidate):
        return _stopped(record, feedback.from_output("The candidate fails `check`", output, evidence.withheld)[0])
    targets = [task for fix in record.fixes_that("kept") for task in fix.spec.target_tasks]
    placebos = cache(partial(placebo, services.repository, record.base, changes, evidence.editable.own_files))
    gate = Judge(
        services.runner, evidence.suite, candidate, placebos, targets, services.scorer, checkpoint.share_trials
    )
    after = _with_breakages(context, record, gate)
    verdict = gate.verdict() if after is record else None
    if checkpoint.record.candidate != record.candidate or checkpoint.record.finished:
        return checkpoint.record  # The same, and the runs are not about what they left.
    if not verdict:
        return checkpoint.record.without_candidate().replace(fixes=after.fixes, sent_back=True).at_next_stage()
    verdict = verdict.replace(size=evidence.editable.size(changes))
    baseline, fixes = baseline_of(services.runner, gate.suite, services.scorer), fix_rules.judged(record.fixes, verdict)
    return checkpoint.record.replace(baseline=baseline, fixes=fixes).judged(verdict)


def _with_breakages(context: RoundContext, record: Round, gate: Judge) -> Round:
    """Once in a round, fixes that break tasks are sent back. The record itself if none does."""
    services, kept = context.services, record.fixes_that("kept")
    by_hand = any(action.kind == "push" for action in record.actions)
    if services.config.gate.rule == "strict" or by_hand or not kept or record.sent_back:
        return record
    if not (whole_pass := gate.usable_first_pass()):
        return record
    commits = [str(fix.commit) for fix in kept]
    found = services.screener.blame(gate.suite, gate.commit, whole_pass, commits, context.checkpoint.share_trials)
    with suppress(BudgetSpent):  # The verdict says so.
        for commit, broken in gate.protected_breaks(commits).by_fix.items():
            # No gain makes up for it.
            found[commit] = Breakage(broken, loss=sum(fix.gain for fix in kept))
    culprits = [fix for fix in kept if fix.commit in found]
    blamed = []
    for fix in culprits:
        breakage = found[str(fix.commit)]
        tasks, harness = gate.suite.names(breakage.tasks), services.runner.harness(str(fix.commit))
        runs = {run.task_id: run for call in services.runner.calls(record.id, harness) for run in call.trajectories}
        details = feedback.runs_text([runs[task] for task in tasks if task in runs])
        blamed.append(fix_rules.blamed(fix, tasks, breakage.loss, details, alone=len(record.fixes) == 1))
    return record.with_fixes(culprits, blamed) if culprits else record


def _stopped(record: Round, reason: str) -> Round:
    kept = record.fixes_that("kept")
    return record.with_fixes(kept, [fix_rules.dropped(fix, reason) for fix in kept]).ended("rejected", reason)
