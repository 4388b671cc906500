"""Progress messages. They go through `logging`, so the command line decides where they appear."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

log = logging.getLogger("ecdysis_bot")

HEARTBEAT_SECONDS = 30

_running: list[threading.Event] = []


@contextmanager
def step(doing: str) -> Iterator[None]:
    """Log a long step when it starts, and again at intervals while it is the latest one running."""
    log.info("  %s" if _running else "%s", doing)
    started, done = time.monotonic(), threading.Event()

    def beat() -> None:
        while not done.wait(HEARTBEAT_SECONDS):
            if _running[-1:] == [done]:
                log.info("  %s: %d s so far", doing, time.monotonic() - started)

    threading.Thread(target=beat, daemon=True).start()
    _running.append(done)
    try:
        yield
    finally:
        done.set()
        _running.remove(done)
