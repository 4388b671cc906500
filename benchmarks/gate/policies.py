"""The contenders. Each spends a world's rollouts and notes in its diary what it would hand over."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from types import SimpleNamespace
from typing import Any

import gepa
import numpy as np

from benchmarks.gate.worlds import Harness, World
from ecdysis_bot.budget import Budget, Usage
from ecdysis_bot.common.errors import BudgetSpent
from ecdysis_bot.config import BudgetConfig, CollectorConfig, Config, HarnessConfig, ModelConfig
from ecdysis_bot.evaluation.collectors.protocol import Call, Collected
from ecdysis_bot.evaluation.judge import Judge
from ecdysis_bot.evaluation.runner import Runner
from ecdysis_bot.evaluation.seen_runs import seen_runs
from ecdysis_bot.evaluation.store import TrialStore
from ecdysis_bot.evaluation.suite import measure_base
from ecdysis_bot.results.trajectory import Trajectory

DEFAULTS = Config(
    harness=HarnessConfig(editable=("agent",)), collector=CollectorConfig(command="eval"), model=ModelConfig(name="any")
)
MOST_PROPOSALS = 150


class SimulatedCollector:
    """Commits are positions in `harnesses`, so an edit that does nothing still looks like a new harness."""

    def __init__(self, world: World, budget: Budget) -> None:
        self.world, self.budget, self.harnesses = world, budget, [world.start]
        self.tasks = {f"{world.seed}-{index}": index for index in range(world.size)}
        self.steps = self.calls = 0

    def collect(self, calls: Sequence[Call]) -> Iterator[Collected]:
        self.steps += 1
        for call in calls:
            self.calls += 1
            tasks = call.tasks or tuple(self.tasks)
            self.budget.check(len(tasks))
            rewards = self.world.run(self.harnesses[int(call.commit)], [self.tasks[task] for task in tasks])
            self.budget.spend(Usage(rollouts=len(tasks)))
            runs = (Trajectory(task_id=task, reward=reward) for task, reward in zip(tasks, rewards, strict=True))
            yield Collected(call=call, trajectories=tuple(runs))


def ours(world: World, rollouts: int) -> None:
    """The product's gate on its default settings, asked what a round asks it."""
    budget, diary = Budget(BudgetConfig(rollouts=rollouts)), world.diary
    collector = SimulatedCollector(world, budget)
    runner = Runner(DEFAULTS, collector, budget, str, TrialStore(None))
    judge, ids, base = Judge(runner), list(collector.tasks), 0
    with suppress(BudgetSpent):
        for number in range(1, MOST_PROPOSALS + 1):
            budget.check(world.size)
            suite = measure_base(runner, f"r{number}", str(base))
            evidence = seen_runs(runner, suite)
            failing = [collector.tasks[run.task_id] for run in evidence if (run.reward or 0) < 1]
            if not failing:
                return
            candidate, named = world.propose(collector.harnesses[base], failing)
            collector.harnesses.append(candidate)
            collector.steps = collector.calls = 0
            verdict, _ = judge.judge(suite, str(number), [ids[task] for task in named])
            if verdict.reason.startswith("The budget"):
                return

            gain, merged = world.gain(collector.harnesses[base], candidate), verdict.outcome == "better"
            diary.verdicts.append((gain, merged))
            diary.steps.append(collector.steps)
            diary.calls.append(collector.calls)
            if verdict.gain:
                diary.intervals.append((verdict.gain.low - 1e-9 <= gain <= verdict.gain.high + 1e-9, merged))
            if merged:
                base = number
                diary.kept.append((world.rollouts, candidate))


def paper(world: World, rollouts: int, trials: int) -> None:
    """Ecdysis as published: both sides in full every round, and any higher mean wins."""
    harness, tasks = world.start, range(world.size)
    while world.rollouts + 2 * trials * world.size <= rollouts:
        old = np.mean([world.run(harness, tasks) for _ in range(trials)], axis=0)
        candidate, _ = world.propose(harness, np.flatnonzero(old < 1).tolist())
        merged = bool(np.mean([world.run(candidate, tasks) for _ in range(trials)]) > old.mean() + 1e-12)
        world.diary.verdicts.append((world.gain(harness, candidate), merged))
        if merged:
            harness = candidate
            world.diary.kept.append((world.rollouts, harness))


class GepaAdapter:
    def __init__(self, world: World) -> None:
        self.world, self.best = world, -1.0
        self.harnesses: list[Harness] = [world.start]

    def evaluate(self, batch: list[int], candidate: dict[str, str], capture_traces: bool = False) -> Any:
        harness = self.harnesses[int(candidate["harness"])]
        scores = self.world.run(harness, batch)
        # GEPA's answer is its best mean on the whole set. Noting it here gives the answer at any budget.
        if len(batch) == self.world.size and np.mean(scores) > self.best:
            self.best = float(np.mean(scores))
            self.world.diary.kept.append((self.world.rollouts, harness))
        return gepa.EvaluationBatch(scores, scores, list(zip(batch, scores, strict=True)) if capture_traces else None)

    def make_reflective_dataset(self, candidate: dict[str, str], batch: Any, components: list[str]) -> Any:
        return {"harness": [{"task": task} for task, score in batch.trajectories if score < 1]}

    def propose_new_texts(self, candidate: dict[str, str], dataset: Any, components: list[str]) -> dict[str, str]:
        failing = [row["task"] for row in dataset["harness"]]
        self.harnesses.append(self.world.propose(self.harnesses[int(candidate["harness"])], failing)[0])
        return {"harness": str(len(self.harnesses) - 1)}


def real_gepa(world: World, rollouts: int) -> None:
    """The `gepa` package on its defaults. It sees every task: none is hidden from it."""
    adapter: Any = GepaAdapter(world)
    silent = SimpleNamespace(log=lambda message: None)
    tasks = list(range(world.size))
    gepa.optimize({"harness": "0"}, tasks, adapter=adapter, logger=silent, max_metric_calls=rollouts, seed=world.seed)
