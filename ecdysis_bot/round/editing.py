"""The edit step: make each fix of the spec, and combine them into the round's candidate."""

from ecdysis_bot.common.files import Changes
from ecdysis_bot.editor.protocol import EditJob, NoEdit
from ecdysis_bot.memory.lessons import redact
from ecdysis_bot.memory.skills import skill_changes
from ecdysis_bot.record.fix import Attempt
from ecdysis_bot.record.round import Round
from ecdysis_bot.record.spec import Spec
from ecdysis_bot.report.commit import candidate_message
from ecdysis_bot.round.context import RoundContext
from ecdysis_bot.round.evidence import Evidence
from ecdysis_bot.round.services import Services


def edit(context: RoundContext, record: Round) -> Round:
    services = context.services
    if waiting := services.backend.wait_for_approval(record, "editing"):
        return waiting
    services.budget.check()
    evidence, fixes = context.measure(record), []
    combined: Changes = {}
    for fix in record.fixes:
        try:
            changes = _changes(services, evidence, record, fix.spec)
        except NoEdit as why:
            return record.ended("no_candidate", str(why))
        if evidence.guards.holds_secret(changes):
            return record.ended("rejected", "The candidate held the value of a secret, so it was not kept.")
        combined = {**combined, **changes}
        commit = services.repository.commit(record.base, combined, candidate_message(record))
        fixes.append(fix.replace(attempts=(*fix.attempts, Attempt(commit=commit))))
    return record.replace(fixes=tuple(fixes)).with_candidate(commit)


def _changes(services: Services, evidence: Evidence, record: Round, spec: Spec) -> Changes:
    """The editor's changes, with the spec's skills."""
    # A skill keeps these as its reason, and no editor could take a task's id out of it.
    patterns = tuple(redact(text, evidence.suite.tasks, numbers=False) for text in spec.failure_patterns)
    files = evidence.editable.files
    skills = skill_changes(spec.replace(failure_patterns=patterns), services.config.harness, record.id, files)
    if not spec.proposed_changes:
        return skills
    job = EditJob(
        base=record.base,
        spec=spec,
        brief=lambda characters: f"{evidence.text(characters)}\n\n## The spec\n\n{spec.replace(skills=()).as_brief()}",
        files=files,
        may_edit=evidence.editable,
        sources=evidence.sources,
        objections=lambda changes: evidence.guards.objections({**changes, **skills}),
    )
    return {**services.editor.edit(job), **skills}
