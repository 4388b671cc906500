"""Runs one command, and ends everything that it started when it ends, when told to, or when the bot dies.

A script of its own, since a killed bot cannot clean up: `supervisor.py BOT_PID PSUTIL_FOLDER COMMAND...`.
It starts for every call, so it imports next to nothing until there is something to kill.
"""

import os
import signal
import sys
import time

GRACE_SECONDS = 1
MARK = "ECDYSIS_SUPERVISOR"
STOP = {signal.SIGTERM, signal.SIGINT, signal.SIGHUP}
WAKE = {signal.SIGCHLD, signal.SIGALRM}
PR_SET_CHILD_SUBREAPER = 36


def adopt_orphans() -> bool:
    """On Linux, whatever loses its parent becomes our child, so daemons can be found and ended."""
    if sys.platform != "linux":
        return False
    import ctypes

    return bool(ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0)


def reap(statuses: dict[int, int]) -> bool:
    """Note how children ended. True if some still run."""
    try:
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            statuses[ended[0]] = os.waitstatus_to_exitcode(ended[1])
    except ChildProcessError:
        return False
    return True


def signal_all(number: int, supervisor: int, adopting: bool) -> bool:
    """Signal what a supervisor's command started. True if anything was left."""
    import psutil

    descendants = psutil.Process().children(recursive=True) if supervisor == os.getpid() else []
    found = False
    for process in descendants if adopting else psutil.process_iter():
        try:
            # Without adoption, orphans are known by their session or by a mark in their environment.
            ours = (
                process in descendants
                or os.getsid(process.pid) == supervisor
                or process.environ().get(MARK) == str(supervisor)
            )
            if ours and process.pid != supervisor and process.status() != psutil.STATUS_ZOMBIE:
                # bubblewrap would take the command down at once, with no time to clean up.
                if number == signal.SIGKILL or process.name() != "bwrap":
                    process.send_signal(number)
                found = True
        except (psutil.Error, OSError):
            continue
    return found


def end_all(supervisor: int, adopting: bool) -> None:
    """SIGTERM first, then SIGKILL. Give up on what outlasts that, such as a process stuck on a dead disk."""
    started = time.monotonic()
    number = int(signal.SIGTERM)
    while signal_all(number, supervisor, adopting) and (waited := time.monotonic() - started) < 5 * GRACE_SECONDS:
        number = signal.SIGKILL if waited > GRACE_SECONDS else 0
        time.sleep(0.02)


def supervise(bot: int, command: list[str]) -> int:
    signal.signal(signal.SIGCHLD, lambda *_: None)  # macOS drops a signal that has no handler
    signal.pthread_sigmask(signal.SIG_BLOCK, STOP | WAKE)
    signal.setitimer(signal.ITIMER_REAL, 0.1, 0.1)
    adopting = adopt_orphans()
    child = os.posix_spawn(
        command[0],
        command,
        {**os.environ, MARK: str(os.getpid())},
        setpgroup=0,  # so that the command's `kill 0` spares us
        setsigmask=(),
        setsigdef=(*STOP, signal.SIGPIPE, signal.SIGXFSZ),
    )
    statuses: dict[int, int] = {}
    while child not in statuses and os.getppid() == bot and signal.sigwait(STOP | WAKE) in WAKE:
        reap(statuses)
    code = statuses.get(child, -signal.SIGTERM)
    if reap(statuses) or not adopting:
        end_all(os.getpid(), adopting)
        reap(statuses)
    return code if code >= 0 else 128 - code


if __name__ == "__main__":
    sys.path.append(sys.argv[2])
    os._exit(supervise(int(sys.argv[1]), sys.argv[3:]))
