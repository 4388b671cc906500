"""Runs that an eval scored although a service was down. Such a reward says nothing about the agent."""

import re

from ecdysis_bot.results.trajectory import Trajectory

_EXCEPTION = (
    r"(RateLimit|API(Connection|Timeout)|InternalServer|ServiceUnavailable|Overloaded|Throttling|ResourceExhausted"
    r"|Authentication|ConnectionRefused|ConnectionReset)(Error|Exception)"
)
_STATUS = r"(401|402|429|50[0234]|529)\b"
_ERROR = re.compile(
    rf"{_EXCEPTION}|\b(error|status|code|http)\W+{_STATUS}|\b{_STATUS}\W+(server error|client error|unauthorized)"
    r"|rate.?limit(ed| (was )?(reached|exceeded|hit))|too many requests|insufficient.quota|quota exceeded"
    r"|service unavailable|bad gateway|gateway time.?out|internal server error|overloaded_error"
    r"|connection (error|refused|reset|aborted)|ECONN(REFUSED|RESET)|name resolution",
    re.IGNORECASE,
)
# A grader's words may be about anything, so they count only if they open with the exception, as a test's failure does.
_FEEDBACK = re.compile(rf"[\w.]*{_EXCEPTION}\b")


def names_outage(text: str) -> bool:
    return bool(_ERROR.search(text))


def unscored_if_outage(run: Trajectory) -> Trajectory:
    if run.reward is None or not (run.error or run.feedback):
        return run
    if names_outage(_exception(run.error)):
        return run.replace(reward=None)
    return run.replace(reward=None, error=run.error or run.feedback) if _FEEDBACK.match(run.feedback) else run


def _exception(error: str) -> str:
    """The line that says what went wrong. The others may quote code, or an error that the agent had handled."""
    lines = error.strip().splitlines() or [""]
    return lines[-1 if error.startswith("Traceback") else 0][:500]
