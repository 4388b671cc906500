"""The peers. Each spends a world's rollouts and notes in its log what it would hand over."""

from types import SimpleNamespace
from typing import Any

import gepa
import numpy as np

from benchmarks.gate.worlds import Harness, World


def paper(world: World, rollouts: int, trials: int) -> None:
    """Ecdysis as published: both sides in full every round, and any higher mean wins."""
    harness, tasks = world.start, range(world.size)
    while world.rollouts + 2 * trials * world.size <= rollouts:
        old = np.mean([world.run(harness, tasks) for _ in range(trials)], axis=0)
        candidate, _ = world.propose(harness, np.flatnonzero(old < 1).tolist())
        merged = bool(np.mean([world.run(candidate, tasks) for _ in range(trials)]) > old.mean() + 1e-12)
        world.log.verdicts.append((world.gain(harness, candidate), merged))
        if merged:
            harness = candidate
            world.log.kept.append((world.rollouts, harness))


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
            self.world.log.kept.append((self.world.rollouts, harness))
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
