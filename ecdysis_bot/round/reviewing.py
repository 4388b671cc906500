"""The review step: measure the base, and have the four roles write a spec."""

from ecdysis_bot.common.prompting import prompt
from ecdysis_bot.memory.lessons import redact
from ecdysis_bot.record.round import GroupSummary, Round
from ecdysis_bot.reviewer import fdcr
from ecdysis_bot.reviewer.roles import ReviewInput
from ecdysis_bot.round.context import RoundContext
from ecdysis_bot.round.evidence import Evidence


def review(context: RoundContext, record: Round) -> Round:
    services, config = context.services, context.services.config
    evidence = context.measure(record)
    record = record.replace(baseline=evidence.baseline, drift=evidence.drift)
    if not evidence.brief.groups:
        shown = " that the review may see" if evidence.baseline.hidden else ""
        return record.ended("no_failures", f"Every task{shown} passes, so there is nothing to fix.")
    groups = tuple(GroupSummary.model_validate(group, from_attributes=True) for group in evidence.brief.groups)
    record = context.checkpoint.save(record.replace(groups=groups, model=config.model.name))
    services.budget.check(rollouts=len(evidence.suite.tasks))  # No candidate can merge on less.
    roles = services.roles(_input(evidence, record, bool(config.harness.skills)))
    outcome = fdcr.review(services.model, roles, config.review.passes)
    record = record.reviewed(outcome)
    return record if outcome.spec else record.ended("no_candidate", f"The review gave no spec. {outcome.problem}")


def _input(evidence: Evidence, record: Round, skills: bool) -> ReviewInput:
    said = "\n".join(f"- {redact(a.text, evidence.withheld)}" for a in record.actions if a.kind == "revise")
    previous = record.transcript[-1].text if record.transcript else "(none)"
    return ReviewInput(
        evidence=evidence.text,
        complaint=evidence.brief.complaint,
        tasks=evidence.brief.failing_tasks,
        files=list(evidence.editable.own_files),
        skills=skills,
        request=prompt("reviewer/revision", spec=previous, requests=said) if said else "",
    )
