"""The result of one check."""

from collections.abc import Iterable, Iterator
from typing import Literal

from ecdysis_bot.common.errors import EcdysisError
from ecdysis_bot.common.frozen import Frozen


class CheckResult(Frozen):
    status: Literal["pass", "warn", "fail", "skip"]
    topic: str
    text: str
    """For anything but a pass, the cause and the fix."""
    exit_code: int = 0


def passed(topic: str, text: str) -> CheckResult:
    return CheckResult(status="pass", topic=topic, text=text)


def warning(topic: str, text: str) -> CheckResult:
    return CheckResult(status="warn", topic=topic, text=text)


def skipped(topic: str, text: str) -> CheckResult:
    return CheckResult(status="skip", topic=topic, text=text)


def failed(topic: str, text: str, exit_code: int = 1) -> CheckResult:
    return CheckResult(status="fail", topic=topic, text=text, exit_code=exit_code)


def attempt(topic: str, checks: Iterable[CheckResult]) -> Iterator[CheckResult]:
    """An error ends these checks as a failure, and the doctor goes on with others."""
    try:
        yield from checks
    except EcdysisError as error:
        yield failed(topic, str(error))
