"""The edit step: one attempt at each fix that needs one, side by side, and all that can be checked without rollouts."""

from functools import partial
from multiprocessing.pool import ThreadPool

from ecdysis_bot.common.diffs import unified_diff
from ecdysis_bot.common.files import Changes
from ecdysis_bot.editor.protocol import NoEdit
from ecdysis_bot.record.fix import Attempt, Fix
from ecdysis_bot.record.round import Round
from ecdysis_bot.record.spec import Turn
from ecdysis_bot.report.commit import fix_message
from ecdysis_bot.reviewer.critique import critique
from ecdysis_bot.round import feedback, fix_rules
from ecdysis_bot.round.context import RoundContext
from ecdysis_bot.round.edit_job import FixEditor
from ecdysis_bot.round.reviewing import roles_in

_CRITIC = "The Critic objects to the diff."


def edit(context: RoundContext, record: Round) -> Round:
    services = context.services
    if waiting := services.backend.wait_for_approval(record, "editing"):
        return waiting
    services.budget.check()
    context.measure(record)
    attempt, wanted = partial(_attempt, context, record), record.fixes_that("to_edit")
    if len(wanted) > 1 and services.editors_at_once > 1:
        with ThreadPool(services.editors_at_once) as pool:
            results = pool.map(attempt, wanted, chunksize=1)
    else:
        results = list(map(attempt, wanted))
    record = record.with_turns(turn for _, turns in results for turn in turns)
    return record.with_fixes(wanted, [fix for fix, _ in results]).at_next_stage()


def _attempt(context: RoundContext, record: Round, fix: Fix) -> tuple[Fix, list[Turn]]:
    services, evidence, alone = context.services, context.measure(record), len(record.fixes) == 1
    repository, latest = services.repository, fix.latest
    draft = repository.changes(record.base, latest.commit) if latest.commit and repository.find(latest.commit) else {}
    news = f"Your earlier attempt is in the files. {latest.problem} Mend that.\n\n{latest.details}" if draft else ""
    try:
        changes = FixEditor(services, evidence, record, fix).changes(draft, news.strip())
    except NoEdit as why:
        if not draft:
            return fix.replace(status="dropped", attempts=(*fix.attempts, Attempt(problem=str(why)))), []
        changes = draft
    if changes == draft:  # The editor stands by it. Only the Critic can be overruled.
        overruled = latest.problem.startswith(_CRITIC)
        return fix.replace(status="to_screen") if overruled else fix_rules.given_up(fix, alone), []
    if evidence.guards.holds_secret(changes):
        kept_out = Attempt(problem="The candidate held the value of a secret, so it was not kept.", passed_guards=False)
        return fix_rules.given_up(fix.replace(attempts=(*fix.attempts, kept_out)), alone), []
    objections = evidence.guards.objections(changes)
    commit = repository.commit(record.base, changes, fix_message(record, fix))
    fix = fix.replace(attempts=(*fix.attempts, Attempt(commit=commit, passed_guards=not objections)))
    if objections:
        return fix_rules.sent_back(fix, f"A guard stopped the candidate. {' '.join(objections)}", alone=alone), []
    if output := services.check.failure(record.base, commit):
        return fix_rules.sent_back(
            fix, *feedback.from_output("It fails `check`", output, evidence.withheld), alone=alone
        ), []
    return _after_critique(context, record, fix.replace(status="to_screen"), changes)


def _after_critique(context: RoundContext, record: Round, fix: Fix, changes: Changes) -> tuple[Fix, list[Turn]]:
    """The Critic can send a fix back once. After that the runs decide."""
    roles = roles_in(context, record)
    if context.services.config.gate.rule == "strict" or not roles.investigates:
        return fix, []
    diff = unified_diff(context.measure(record).editable.files, changes)
    said = critique(context.services.model, roles, fix.spec, diff)
    fix, turn = fix.replace(summary=said.title), said.as_turn()
    if said.objections and len(fix.attempts) == 1:
        fix = fix_rules.sent_back(fix, _CRITIC, turn.text, alone=False)
    return fix, [turn]
