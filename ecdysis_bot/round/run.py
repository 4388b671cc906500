"""One round. The record's `stage` names the next step, so resuming is the same as starting."""

from ecdysis_bot.record.round import Round
from ecdysis_bot.round import landing
from ecdysis_bot.round.carrying import with_carried_fixes, with_fixes_on_base
from ecdysis_bot.round.checkpoint import Checkpoint
from ecdysis_bot.round.combining import combine
from ecdysis_bot.round.context import RoundContext
from ecdysis_bot.round.editing import edit
from ecdysis_bot.round.judging import judge
from ecdysis_bot.round.reviewing import review
from ecdysis_bot.round.screening import screen
from ecdysis_bot.round.services import Services

MOST_VERDICTS = 2
"""In one run. A verdict is void when the base moves or a person acts, which could go on for ever."""
_BEFORE_LANDING = ("edit", "screen", "combine", "judge")


def run_round(services: Services, record: Round, more_rounds: bool = False) -> Round:
    """Take the round to its end, or to something that it has to wait for."""
    if record.stage == "review":
        record = record.replace(focus=services.focus or record.focus or services.config.review.focus.strip())
    with Checkpoint(services, record) as checkpoint:
        context, verdicts = RoundContext(services, checkpoint, more_rounds), 0
        record = _ready(context, landing.catch_up(services, checkpoint.record))
        while record.waiting_for == "next_run":
            match record.stage:
                case "review":
                    record = with_carried_fixes(context, review(context, record))
                case "edit":
                    record = edit(context, record)
                case "screen":
                    record = context.on_whole_suite(screen, record)
                case "combine":
                    record = landing.follow_base(services, checkpoint.save(combine(context, record)))
                case "judge" if verdicts == MOST_VERDICTS:
                    record = record.waiting("steady_base", landing.UNSTEADY)
                case "judge":
                    record = checkpoint.save(context.on_whole_suite(judge, record))
                    if record.candidate and not record.finished:
                        record, verdicts = landing.catch_up(services, record), verdicts + 1
                case "land":
                    record = checkpoint.save(landing.land(services, record))
                    if record.stage == "land":
                        break
            record = _ready(context, record)
    return checkpoint.record


def _ready(context: RoundContext, record: Round) -> Round:
    """Saved, and with its fixes on the base as it is now."""
    if record.waiting_for == "next_run" and record.stage in _BEFORE_LANDING:
        record = with_fixes_on_base(context, record)
        record = record if record.candidate else record.at_next_stage()
    return context.checkpoint.save(record)
