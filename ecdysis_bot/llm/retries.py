"""How long a model server is waited for."""

import random
import threading
from collections.abc import Callable
from typing import TypeVar

import tenacity

from ecdysis_bot.common.errors import Outage
from ecdysis_bot.common.progress import log
from ecdysis_bot.llm.failures import ServerError

T = TypeVar("T")

ATTEMPTS = 10
"""With waits that double from a second to a minute, they span four minutes."""
FEW_ATTEMPTS = 3
LONGEST_BACKOFF = 60
LONGEST_RETRY_AFTER = 600


def retrying(send: Callable[[], T], attempts: Callable[[BaseException], int], closed: threading.Event) -> T:
    """`attempts` says how many an error is worth."""

    def worth_another(state: tenacity.RetryCallState) -> bool:
        error = _error(state)
        return (
            error is not None and state.attempt_number < attempts(error) and _first_wait(error) <= LONGEST_RETRY_AFTER
        )

    return tenacity.Retrying(retry=worth_another, wait=_wait, sleep=lambda seconds: pause(seconds, closed))(send)


def pause(seconds: float, closed: threading.Event) -> None:
    if seconds >= 1:
        log.info("The model server is busy or out of reach. Trying again in %.0f s.", seconds)
    if closed.wait(seconds):
        raise Outage("The run ended while it waited for the model server.")


def _error(state: tenacity.RetryCallState) -> BaseException | None:
    return state.outcome.exception() if state.outcome else None


def _first_wait(error: BaseException | None) -> float:
    return error.retry_after if isinstance(error, ServerError) and error.retry_after is not None else 1


def _wait(state: tenacity.RetryCallState) -> float:
    """The server's own figure doubles too, since it does not allow for other callers. Jitter keeps threads apart."""
    first = _first_wait(_error(state))
    return max(first, min(first * 2.0 ** (state.attempt_number - 1), LONGEST_BACKOFF)) * random.uniform(1, 1.2)
