"""Changes that an earlier round rules out."""

from datetime import timedelta

from ecdysis_bot.editor.delta import Delta
from ecdysis_bot.record.round import Baseline, Round, now
from ecdysis_bot.round.services import Services

BAN = timedelta(days=7)


def repeated_change(services: Services, current: Round, baseline: Baseline, delta: Delta) -> str | None:
    for record in filter(current.is_sibling, services.history.containing(delta.id, '"reverted": "')):
        if record.reverted and (record.change_id == delta.id or _includes(services, delta, record)):
            return f"It repeats the change of round {record.id}, which a person reverted."
        same_base = record.baseline and record.baseline.inputs == baseline.inputs
        if record.status == "rejected" and record.change_id == delta.id and same_base and _still_holds(record):
            return f"It repeats the change of round {record.id}, which was rejected on this base."
    return None


def _includes(services: Services, delta: Delta, record: Round) -> bool:
    """The candidate, or any one of its fixes."""
    repository = services.repository
    fixes = [(f"{fix.commit}^", str(fix.commit)) for fix in record.fixes_that("kept")]
    for old, new in [(record.base, str(record.candidate)), *fixes]:
        if (parent := repository.find(old)) and repository.find(new):  # A shallow clone may lack them.
            change = Delta(before=repository.changes(new, parent), after=repository.changes(parent, new))
            if delta.includes(change.outside(services.config.harness.skills)):
                return True
    return False


def _still_holds(rejection: Round) -> bool:
    """A person's rejection always does. The gate's does for a while, unless an outage would have looked the same."""
    verdict = rejection.verdict
    if not verdict:  # A guard's objection is raised again if it still applies.
        return any(action.kind in ("reject", "close") for action in rejection.actions)
    return verdict.outcome == "better" or (verdict.rules_out_an_outage and now() - rejection.updated < BAN)
