"""Run the user's eval in dispatched Actions jobs, each call split into shards."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field

from ecdysis_bot.common.errors import BudgetSpent
from ecdysis_bot.common.progress import log
from ecdysis_bot.evaluation.collectors.protocol import Call, Collected
from ecdysis_bot.evaluation.collectors.scheduler import CallScheduler
from ecdysis_bot.github.actions.jobs import Jobs
from ecdysis_bot.github.actions.messages import JobOrder, Result, fit_one_dispatch
from ecdysis_bot.results.trajectory import Trajectory

Tasks = tuple[str, ...]
_ENDING = ("problem", "timed_out", "exit", "tail")
"""A call has each of these if any of its shards does."""


@dataclass
class _Sharded:
    """A call on its way."""

    call: Call
    waiting: list[JobOrder] = field(default_factory=list)
    answered: list[tuple[JobOrder, Result]] = field(default_factory=list)


class ActionsCollector:
    def __init__(
        self,
        jobs: Jobs,
        width: int,
        scheduler: CallScheduler,
        known_tasks: Callable[[str], Tasks | None],
        push: Callable[[Iterable[str]], dict[str, str]],
    ) -> None:
        self._jobs, self._width, self._scheduler, self._known_tasks = jobs, width, scheduler, known_tasks
        self._push = push
        self._on_origin: dict[str, str] = {}
        """The commit that jobs check out, for that of each call."""
        self._selects: bool | None = None
        """Whether the eval heeds ECDYSIS_TASKS, once that has shown."""

    def collect(self, calls: Sequence[Call]) -> Iterator[Collected]:
        waiting = list(calls)
        self._on_origin = self._push(call.commit for call in calls)
        while waiting:
            together = self._admit(waiting)
            waiting = waiting[len(together) :]
            yield from self._collect_together(together)

    def check(self, commit: str) -> str:
        commit = self._push([commit])[commit]
        [(order, result)] = self._jobs.run("eval", {commit: [JobOrder(name=self._jobs.name("check"), check=True)]})
        self._jobs.use_up([order])
        return self._scheduler.scrub(result.problem)

    def _admit(self, calls: list[Call]) -> list[Call]:
        """As many as the budget lets start at once."""
        for count, call in enumerate(calls):
            try:
                self._scheduler.admit(call, calls[:count])
            except BudgetSpent:
                if not count:
                    raise
                return calls[:count]
        return calls

    def _collect_together(self, calls: list[Call]) -> Iterator[Collected]:
        orders: dict[str, list[JobOrder]] = {}
        owners: dict[str, _Sharded] = {}
        for call in calls:
            sharded = self._shard(call)
            orders.setdefault(self._on_origin[call.commit], []).extend(sharded.waiting)
            owners |= {order.name: sharded for order in sharded.waiting}
            if not sharded.waiting:
                yield self._finish(sharded)
        in_turn = len(owners) > self._width
        with closing(self._jobs.run("eval", orders)) as answers:
            for order, result in answers:
                sharded = owners.pop(order.name)
                sharded.waiting.remove(order)
                sharded.answered.append((order, result))
                if not sharded.waiting:
                    yield self._finish(sharded)
                    # Jobs that have yet to start, in this run or in the other side's, can still be saved.
                    last = next(reversed(owners.values()), sharded).call
                    if len(owners) > self._width or (in_turn and last.commit != sharded.call.commit):
                        self._scheduler.admit(last)

    def _shard(self, call: Call) -> _Sharded:
        sharded = _Sharded(call)
        tasks = call.tasks or (self._known_tasks(call.commit) if self._width > 1 else None) or ()
        shards = _split(tasks, self._width)
        if len(shards) > 1 and self._selects is None:
            sharded.answered = self._probe(call, tasks)
            if self._selects is False:
                return sharded
        if len(shards) < 2 or not self._selects:
            whole = call.tasks if _fits(call.tasks) else None
            # A later invocation starts with the probe, which for an eval that ignores the list is this same work.
            like = tasks[:1] if tasks and self._selects is False else whole
            sharded.waiting = [self._order(call, like).replace(tasks=whole)]
            return sharded
        done = {each.task_id for _, result in sharded.answered for each in result.trajectories}
        for shard in shards:
            # The name stands for the whole shard, so a later invocation finds it whatever that one probes.
            if rest := tuple(task for task in shard if task not in done):
                sharded.waiting.append(self._order(call, shard).replace(tasks=rest))
        return sharded

    def _probe(self, call: Call, tasks: Tasks) -> list[tuple[JobOrder, Result]]:
        """Ask for one task first. An eval that ignores the list would otherwise run in full on every shard."""
        [(order, result)] = self._jobs.run("eval", {self._on_origin[call.commit]: [self._order(call, tasks[:1])]})
        returned = {each.task_id for each in result.trajectories}
        if not returned:
            self._jobs.use_up([order])
            return []
        self._selects = len(returned) <= len(tasks) / 2  # some evals can only select tasks in groups
        if not self._selects:
            log.info("The eval ignores ECDYSIS_TASKS, so its passes are not split over several jobs.")
        return [(order, result)]

    def _order(self, call: Call, tasks: Tasks | None) -> JobOrder:
        return JobOrder(name=self._jobs.name(tasks), tasks=tasks, seed=call.seed)

    def _finish(self, sharded: _Sharded) -> Collected:
        self._jobs.use_up(order for order, _ in sharded.answered)
        kept, surplus = _each_task_once(sharded.answered)
        self._scheduler.settle(Collected(call=sharded.call.replace(tasks=()), trajectories=surplus))
        results = [result for _, result in sharded.answered]
        endings = {name: max(getattr(result, name) for result in results) for name in _ENDING}
        return self._scheduler.settle(Collected(call=sharded.call, trajectories=kept, **endings))


def _fits(tasks: Tasks | None) -> bool:
    return fit_one_dispatch([JobOrder(name="", tasks=tasks)])


def _split(tasks: Tasks, width: int) -> list[Tasks]:
    """Dealt out in turn, since neighbours tend to be alike in length. More than `width` if the ids need the room."""
    shards = [tasks[start::width] for start in range(min(width, len(tasks)))]
    return shards if all(map(_fits, shards)) or width >= len(tasks) else _split(tasks, 2 * width)


def _each_task_once(answered: list[tuple[JobOrder, Result]]) -> tuple[tuple[Trajectory, ...], tuple[Trajectory, ...]]:
    """Each task's runs from one shard, its own if possible; then the rest, which are paid for and not counted."""
    source: dict[str, str] = {}
    for order, result in answered:
        asked = set(order.tasks or ())
        for each in result.trajectories:
            if each.task_id in asked or each.task_id not in source:
                source[each.task_id] = order.name
    runs = [(source[each.task_id] == order.name, each) for order, result in answered for each in result.trajectories]
    return tuple(each for keep, each in runs if keep), tuple(each for keep, each in runs if not keep)
