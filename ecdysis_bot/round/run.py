"""One round. The record's `stage` names the next step, so resuming is the same as starting."""

from ecdysis_bot.record.round import Round
from ecdysis_bot.round import landing
from ecdysis_bot.round.checkpoint import Checkpoint
from ecdysis_bot.round.context import RoundContext
from ecdysis_bot.round.editing import edit
from ecdysis_bot.round.judging import judge
from ecdysis_bot.round.reviewing import review
from ecdysis_bot.round.services import Services

MOST_VERDICTS = 2
"""In one run. A verdict is void when the base moves or a person acts, which could go on for ever."""


def run_round(services: Services, record: Round) -> Round:
    """Take the round to its end, or to something that it has to wait for."""
    with Checkpoint(services, record) as checkpoint:
        context, verdicts = RoundContext(services, checkpoint), 0
        record = checkpoint.save(landing.catch_up(services, checkpoint.record))
        while record.waiting_for == "next_run":
            match record.stage:
                case "review":
                    record = review(context, record)
                case "edit":
                    record = checkpoint.save(edit(context, record))
                    record = landing.follow_base(services, record) if record.stage == "judge" else record
                case "judge" if verdicts == MOST_VERDICTS:
                    record = record.waiting("steady_base", landing.UNSTEADY)
                case "judge":
                    record, verdicts = checkpoint.save(judge(context, record)), verdicts + 1
                    record = record if record.finished else landing.catch_up(services, record)
                case "land":
                    record = checkpoint.save(landing.land(services, record))
                    if record.stage == "land":
                        break
            record = checkpoint.save(record)
    return checkpoint.record
