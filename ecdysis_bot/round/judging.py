"""The judge step: the guards and then the gate, on the round's candidate."""

from ecdysis_bot.evaluation.baseline import baseline_of
from ecdysis_bot.record.round import Round
from ecdysis_bot.round.context import RoundContext


def judge(context: RoundContext, record: Round) -> Round:
    services, checkpoint, candidate = context.services, context.checkpoint, str(record.candidate)
    if not (changes := services.repository.changes(record.base, candidate)):
        return record.without_candidate().ended("no_candidate", "The candidate changes nothing.")
    evidence = context.measure(record)
    guards, targets = evidence.guards, record.spec.target_tasks if record.spec else ()
    record = record.replace(
        baseline=evidence.baseline, drift=evidence.drift, files=tuple(changes), change_id=guards.delta(changes).id
    )
    if objections := guards.objections(changes):
        record = record.without_candidate() if guards.holds_secret(changes) else record
        return record.ended("rejected", f"A guard stopped the candidate. {' '.join(objections)}")
    if (record := checkpoint.save(record)).finished or not record.change_id:
        return record  # A person closed the pull request or pushed to it.
    verdict, suite = services.judge.judge(evidence.suite, candidate, targets, checkpoint.share_trials)
    if checkpoint.record.candidate != record.candidate or checkpoint.record.finished:
        return checkpoint.record  # The same, and the verdict is not about what they left.
    return checkpoint.record.replace(baseline=baseline_of(services.runner, suite, services.judge.scorer)).judged(
        verdict
    )
