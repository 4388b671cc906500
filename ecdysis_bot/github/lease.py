"""One round at a time across machines: a ref on origin that its holder keeps renewing."""

import hashlib
import os
import socket
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path

import psutil
from pydantic import AwareDatetime, ValidationError

from ecdysis_bot.common.errors import Busy, EcdysisError
from ecdysis_bot.common.frozen import Frozen
from ecdysis_bot.common.progress import log
from ecdysis_bot.github.connection import Connection
from ecdysis_bot.record.round import now
from ecdysis_bot.repo.remote import Moved, Swap
from ecdysis_bot.repo.repository import Repository

REF = "refs/ecdysis/lease"
HEARTBEAT = timedelta(seconds=30)
EXPIRY = timedelta(minutes=2)


class Holder(Frozen):
    """The message of the lease's commit."""

    machine: str
    pid: int
    run: int | None = None
    """On GitHub Actions."""
    attempt: int = 1
    renewed: AwareDatetime


def this_machine() -> str:
    """Equal only where process ids mean the same. Hosted runners and containers share host names."""
    parts = [socket.gethostname()]
    with suppress(OSError):
        parts += [Path("/proc/sys/kernel/random/boot_id").read_text(), str(Path("/proc/self/ns/pid").readlink())]
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


class Lease:
    def __init__(self, connection: Connection, repository: Repository) -> None:
        self._connection, self._remote, self._repository = connection, connection.remote, repository
        self._commit: str | None = None
        self._ours: set[str] = set()
        self._lost = False
        self._lock = threading.Lock()

    @contextmanager
    def held(self) -> Iterator[None]:
        self._acquire()
        done = threading.Event()
        threading.Thread(target=self._keep_alive, args=(done,), daemon=True).start()
        try:
            yield
        finally:
            done.set()
            self._release()

    def check(self) -> None:
        if self._lost:
            raise Busy("Another run took over while this one was out of reach. This run stopped and merged nothing.")

    def push(self, swaps: Mapping[str, Swap], *, renew: bool = False) -> None:
        """While the lease is held, a push goes through only if it still is. `renew` has the server itself check."""
        with self._lock:
            while self._commit:
                self.check()
                new = self._new_commit() if renew else self._commit
                try:
                    self._remote.push({**swaps, REF: Swap(self._commit, new)})
                except Moved as moved:
                    if REF not in moved.tips:
                        raise
                    # A renewal may have arrived although it seemed to fail.
                    self._lost = moved.tips[REF] not in self._ours
                    self._commit = moved.tips[REF] or self._commit
                else:
                    self._commit = new
                    return
            if swaps:
                self._remote.push(swaps)

    def _acquire(self) -> None:
        commit, old = self._new_commit(), None
        while True:
            try:
                self._remote.push({REF: Swap(old, commit)})
            except Moved:
                old = self._remote.fetch(REF).get(REF)
                if old and (holder := self._live_holder(old)):
                    place = f"in the Actions run {holder.run}" if holder.run else "from another clone"
                    raise Busy(
                        f"Another round is already running in this repository, {place}. This run did nothing. "
                        f"If that one has died, try again in {EXPIRY.seconds // 60} minutes."
                    ) from None
            else:
                self._commit, self._lost = commit, False
                return

    def _release(self) -> None:
        with self._lock:
            commit, self._commit = self._commit, None
            try:
                if not self._lost:
                    self._remote.push({REF: Swap(commit, None)})
            except EcdysisError as error:
                log.warning("The lease could not be given back, and runs out by itself. %s", error)

    def _keep_alive(self, done: threading.Event) -> None:
        while not done.wait(HEARTBEAT.total_seconds()):
            with suppress(EcdysisError, OSError):  # The round meets the same trouble at its next push.
                self.push({}, renew=True)

    def _new_commit(self) -> str:
        text = _this_holder().model_dump_json()
        commit = self._repository.commit_tree(self._repository.git("mktree"), [], text)
        self._ours.add(commit)
        return commit

    def _live_holder(self, commit: str) -> Holder | None:
        try:
            holder = Holder.model_validate_json(self._repository.git("log", "-1", "--format=%B", commit))
        except ValidationError:
            return None
        gone = commit in self._ours or abs(now() - holder.renewed) > EXPIRY or self._has_died(holder)
        return None if gone else holder

    def _has_died(self, holder: Holder) -> bool:
        me = _this_holder()
        if holder.machine == me.machine:
            try:
                return psutil.Process(holder.pid).status() == psutil.STATUS_ZOMBIE
            except psutil.NoSuchProcess:
                return True
        if not (run := holder.run):
            return False
        if run == me.run:
            return holder.attempt < me.attempt
        return self._connection.optional(lambda: self._connection.repo.get_workflow_run(run).status) == "completed"


def _this_holder() -> Holder:
    run, attempt = (os.environ.get(f"GITHUB_RUN_{name}", "") for name in ("ID", "ATTEMPT"))
    return Holder(
        machine=this_machine(),
        pid=os.getpid(),
        run=int(run) if run.isdigit() else None,
        attempt=int(attempt) if attempt.isdigit() else 1,
        renewed=now(),
    )
