"""How long an Actions job may work."""

import os

from ecdysis_bot.common.errors import UsageError


def job_seconds() -> float:
    """The workflow's `timeout-minutes` is a little longer, which leaves time to save the work."""
    try:
        return float(os.environ.get("ECDYSIS_JOB_MINUTES") or 330) * 60
    except ValueError:
        raise UsageError("ECDYSIS_JOB_MINUTES must be a number. Correct it in the workflow.") from None
