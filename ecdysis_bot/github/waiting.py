"""Waiting within a run for what GitHub is still doing."""

from collections import Counter
from time import monotonic, sleep
from typing import NamedTuple

from ecdysis_bot.common.progress import log
from ecdysis_bot.record.round import Round

_PAUSES = (5, 10, 15, 30, 60)
"""Seconds between looks; the last repeats. A look takes several of GITHUB_TOKEN's 1,000 requests an hour."""


class Wait(NamedTuple):
    record: Round
    """What to leave for the next run if nothing changes."""
    seconds: float
    """How long that is worth waiting for."""


class Timer:
    def __init__(self, deadline: float) -> None:
        self._deadline, self._looks, self._reason = deadline, 0, ""
        self._waited: Counter[float] = Counter()

    def pause(self, wait: Wait) -> bool:
        """False once the time is up. Waits of the same length share their time."""
        if self._waited[wait.seconds] >= wait.seconds or monotonic() >= self._deadline:
            return False
        if self._reason != wait.record.reason and wait.record.waiting_for == "checks":
            log.info("%s", wait.record.reason)
        seconds = _PAUSES[min(self._looks, len(_PAUSES) - 1)]
        self._waited[wait.seconds] += seconds
        self._looks, self._reason = self._looks + 1, wait.record.reason
        sleep(seconds)
        return True
