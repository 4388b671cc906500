"""The object that `--json` prints for a round. Scripts rely on it, so keys are only ever added."""

from typing import Any

from ecdysis_bot.record.round import Round
from ecdysis_bot.report import wording

_RECORD_FIELDS = {
    *("id", "status", "reason", "waiting_for", "started", "updated", "base_branch", "base", "candidate", "merged"),
    *("reverted", "landed_unscored", "drift", "model", "files", "usage", "pull_request", "actions", "test"),
    "focus",
}
_VERDICT_FIELDS = {"gain", "seen", "hidden", "targets", "pass_k", "cost", "seconds", "size"}


def as_json(record: Round) -> dict[str, Any]:
    verdict, usage = record.verdict, record.usage
    return {
        **record.model_dump(mode="json", include=_RECORD_FIELDS),
        "change": wording.subject(record) or None,
        "baseline_score": record.baseline_score,
        "candidate_score": record.candidate_score,
        **(
            verdict.model_dump(mode="json", include=_VERDICT_FIELDS)
            if verdict
            else dict.fromkeys(sorted(_VERDICT_FIELDS))
        ),
        **{
            change: [task.task_id for task in wording.tasks_that(verdict, change)] if verdict else []
            for change in ("fixed", "broken")
        },
        "fixes": [
            {"name": wording.fix_name(fix), "status": fix.status, "outcome": wording.fix_outcome(record, fix)}
            for fix in record.fixes
        ],
        "rollouts": usage.rollouts,
        "usd": None if usage.unpriced_calls else usage.usd,
    }
