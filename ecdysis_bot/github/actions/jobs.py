"""Gets orders carried out: by runs that an earlier invocation left behind, then by new ones."""

import hashlib
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count, product
from secrets import token_hex
from time import monotonic, sleep

from github.Artifact import Artifact
from github.WorkflowRun import WorkflowRun

from ecdysis_bot.common.errors import EcdysisError, Paused
from ecdysis_bot.common.progress import log, step
from ecdysis_bot.config import Config
from ecdysis_bot.github.actions.clock import job_seconds
from ecdysis_bot.github.actions.messages import JobOrder, Kind, Result, fit_one_dispatch, work_of
from ecdysis_bot.github.actions.runs import FRESH, Runs, title
from ecdysis_bot.secrets import Secrets

ATTEMPTS = 3
PAUSES = (5, 10, 15, 20, 30)
"""Seconds between looks at a run; the last repeats. GITHUB_TOKEN has 1,000 requests an hour, so they stretch when more
than two runs go side by side."""
LOOKS_FOR_A_NEW_RUN = 12

Answers = Generator[tuple[JobOrder, Result], None, None]


@dataclass
class _Work:
    commit: str
    waiting: list[JobOrder]
    address: str = ""
    """Of the run that last had it."""


class Jobs:
    def __init__(self, runs: Runs, config: Config, secrets: Secrets, scope: str = "") -> None:
        """A comparison runs beside a round. Its `scope` keeps each from taking or cancelling the other's runs."""
        self._runs, self._config, self._secrets, self._scope = runs, config, secrets, scope
        self._deadline = monotonic() + job_seconds()
        self._read: set[int] = set()
        self._artifacts: dict[str, Artifact] = {}

    def name(self, work: object) -> str:
        """A new name for an order. It leaves out the seed, which no later invocation would repeat."""
        digest = hashlib.sha256(ascii((work, self._config.collector, self._config.editor)).encode())
        return f"{digest.hexdigest()[:16]}-{token_hex(4)}"

    def run(self, kind: Kind, orders: Mapping[str, Sequence[JobOrder]]) -> Answers:
        """Carry out each commit's orders, and yield each result as it arrives.

        Any job can replace any artifact of its own run, so a run only ever works on one commit.
        """
        left = [_Work(commit, list(each)) for commit, each in orders.items()]
        for run, work in product(self._left_behind, left):
            if work.waiting and run.display_title.startswith(title(kind, work.commit)):
                yield from self._follow([(run, work.waiting)])
        for _ in range(ATTEMPTS):
            waves = _waves([part for work in left for part in _dispatches(work)], self._config.collector.jobs)
            left = []
            for wave in waves:
                yield from self._follow((self._start(kind, work), work.waiting) for work in wave)
                for work in (work for work in wave if work.waiting):
                    log.info("%d of the jobs in %s left no readable result.", len(work.waiting), work.address)
                    left.append(work)
            if not left:
                return
        raise EcdysisError(
            f"A job left no readable result in {ATTEMPTS} attempts. Its log says why: {left[-1].address}. "
            "Mend that and run again, and the round goes on."
        )

    def use_up(self, orders: Iterable[JobOrder]) -> None:
        """Delete results before they are counted, so that no later invocation counts them again."""
        for order in orders:
            self._runs.delete(self._artifacts.pop(order.name))

    @cached_property
    def _left_behind(self) -> list[WorkflowRun]:
        return [run for run in self._runs.recent(2 * FRESH) if run.display_title.partition("/")[2] == self._scope]

    def _start(self, kind: Kind, work: _Work) -> WorkflowRun:
        self._check_time()
        ticket = f"{token_hex(6)}/{self._scope}".rstrip("/")
        self._runs.dispatch(kind, work.commit, ticket, work.waiting)
        for look in range(LOOKS_FOR_A_NEW_RUN):
            if run := self._runs.find(title(kind, work.commit, ticket)):
                work.address = run.html_url
                return run
            self._pause(look)
        raise EcdysisError(
            "GitHub accepted a job but shows no run for it. See the Actions tab: if the job workflow's `run-name` "
            "was changed, `ecdysis-bot init --github` restores it."
        )

    def _follow(self, runs: Iterable[tuple[WorkflowRun, list[JobOrder]]]) -> Answers:
        """Each run until it is over or nothing is waited for. Answered orders are taken out of its list."""
        going: list[tuple[WorkflowRun, list[JobOrder]]] = []
        try:
            going.extend(runs)
            with step(f"Waiting for {' and '.join(run.html_url for run, _ in going)}"):
                for look in count():
                    for run, waiting in going.copy():
                        over = self._runs.is_over(run)  # first, so that the last artifacts are not missed
                        yield from self._take(run, waiting)
                        if over or not waiting:
                            going.remove((run, waiting))
                    if not going:
                        return
                    self._pause(look, len(going))
        except (GeneratorExit, KeyboardInterrupt):
            # After a pause or an outage the runs go on for the next invocation. Here nobody wants them.
            for run, waiting in going:
                if waiting:
                    self._runs.cancel(run)
            raise

    def _take(self, run: WorkflowRun, waiting: list[JobOrder]) -> Answers:
        for artifact in self._runs.artifacts(run):
            order = next((each for each in waiting if work_of(each.name) == work_of(artifact.name)), None)
            if order is None or artifact.id in self._read:
                continue
            self._read.add(artifact.id)
            result = self._runs.read(artifact)
            if result and not result.error:
                waiting.remove(order)
                self._artifacts[order.name] = artifact
                yield order, result
                continue
            self._runs.delete(artifact)
            if result and run not in self._left_behind:  # an earlier invocation's error may have been mended
                raise EcdysisError(self._secrets.scrub(f"{result.error} (in {run.html_url})"))

    def _pause(self, look: int, runs: int = 1) -> None:
        self._check_time()
        sleep(PAUSES[min(look, len(PAUSES) - 1)] * max(1, runs / 2))

    def _check_time(self) -> None:
        if monotonic() >= self._deadline:
            raise Paused("This job's time is nearly up. The next run goes on, with the results of jobs still running.")


def _dispatches(work: _Work) -> Iterator[_Work]:
    orders = work.waiting
    if len(orders) > 1 and not fit_one_dispatch(orders):
        yield from _dispatches(_Work(work.commit, orders[: len(orders) // 2]))
        yield from _dispatches(_Work(work.commit, orders[len(orders) // 2 :]))
    elif orders:
        yield work


def _waves(dispatches: Sequence[_Work], jobs: int) -> list[list[_Work]]:
    """Dispatches go side by side if all their jobs may run at once. A larger one fills every place by itself."""
    waves: list[list[_Work]] = []
    for work in dispatches:
        if waves and sum(len(each.waiting) for each in (*waves[-1], work)) <= jobs:
            waves[-1].append(work)
        else:
            waves.append([work])
    return waves
