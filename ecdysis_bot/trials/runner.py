"""Turns wanted runs into collector calls, and what comes back into ledger entries."""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import compress

from ecdysis_bot.budget import Budget
from ecdysis_bot.collector.protocol import Call, Collected, Collector
from ecdysis_bot.errors import EcdysisError
from ecdysis_bot.gate.batch import Batch
from ecdysis_bot.gate.contest import Counts
from ecdysis_bot.phrases import count
from ecdysis_bot.progress import log
from ecdysis_bot.results.trajectory import Trajectory
from ecdysis_bot.trials.ledger import Entry, Ledger

_SEEDS = random.SystemRandom()


@dataclass(frozen=True)
class Harness:
    commit: str
    inputs: str


@dataclass(frozen=True)
class Order:
    harness: Harness
    purpose: str
    tasks: tuple[str, ...] | None
    fixes_suite: bool = False


@dataclass(frozen=True)
class Habits:
    """How the collector answers, as far as its calls have shown."""

    whole_passes: bool | None
    trials_per_call: int
    pass_size: int

    @classmethod
    def seen_in(cls, batches: Sequence[Batch], suite: Sequence[str]) -> "Habits":
        known, whole_passes = set(suite), None
        for batch in batches:
            if batch.rewards and batch.asked is not None and (others := known.difference(batch.asked)):
                whole_passes = whole_passes or any(task in others for task, _ in batch.rewards)
        ratios = (len(batch.rewards) // len(dict(batch.rewards)) for batch in batches if batch.rewards)
        return cls(whole_passes, next(ratios, 1), len(suite))

    def cost(self, order: Order) -> int:
        return self.trials_per_call * (self.pass_size if self.whole_passes or not order.tasks else len(order.tasks))

    def orders(self, harness: Harness, purpose: str, tasks: Sequence[str], runs: Counts) -> list[Order]:
        """A call runs each task once, so repeats take further calls."""
        calls = -(-runs // self.trials_per_call)
        return [
            Order(harness, f"{purpose}{repeat}", tuple(compress(tasks, calls > repeat)))
            for repeat in range(calls.max())
        ]


class Runner:
    def __init__(self, collector: Collector, budget: Budget, ledger: Ledger, sign: int) -> None:
        self.budget, self.ledger = budget, ledger
        self._collector, self._sign = collector, sign

    def run(self, doing: str, orders: Sequence[Order], habits: Habits | None = None) -> None:
        """Run, side by side, the orders that the ledger does not hold yet."""
        orders = [order for order in orders if not self.ledger.has(order.harness.inputs, order.purpose)]
        if not orders:
            return
        rollouts = sum(habits.cost(order) if habits else len(order.tasks or ()) for order in orders)
        self.budget.check(max(rollouts, 1))
        seeds = _SEEDS.sample(range(2**31), len(orders))
        by_seed = dict(zip(seeds, orders, strict=True))
        calls = [Call(commit=order.harness.commit, tasks=order.tasks, seed=seed) for seed, order in by_seed.items()]
        log.info(f"{doing}: {count(rollouts, 'rollout')}" if rollouts else doing)
        for collected in self._collector.collect(calls):
            self.ledger.add(_entry(by_seed[collected.call.seed], collected, self._sign))


def reward_of(trajectory: Trajectory) -> float | None:
    reward = trajectory.reward
    return None if reward is None or trajectory.skipped or not math.isfinite(reward) else reward


def _entry(order: Order, collected: Collected, sign: int) -> Entry:
    trajectories = collected.trajectories
    if order.fixes_suite and (collected.problem or not trajectories):
        raise EcdysisError(collected.problem or "The collector returned no results. Try `ecdysis-bot doctor`.")
    batch = Batch(
        inputs=order.harness.inputs,
        purpose=order.purpose,
        at=datetime.now(UTC),
        asked=order.tasks,
        rewards=tuple(
            (run.task_id, None if (reward := reward_of(run)) is None else sign * reward) for run in trajectories
        ),
        suite=tuple(dict.fromkeys(trajectory.task_id for trajectory in trajectories)) if order.fixes_suite else (),
        skipped=tuple(trajectory.task_id for trajectory in trajectories if trajectory.skipped),
        timed_out=collected.timed_out,
    )
    return Entry(
        batch=batch, trajectories=trajectories, problem=collected.problem, exit=collected.exit, tail=collected.tail
    )
