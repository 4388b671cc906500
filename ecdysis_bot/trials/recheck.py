"""Running the base once more before a merge, so that none rests on base runs from a single moment."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ecdysis_bot.gate.contest import Contest, Side, differ, is_higher
from ecdysis_bot.gate.drift import fall
from ecdysis_bot.gate.picking import best
from ecdysis_bot.trials.ledger import Entry
from ecdysis_bot.trials.pool import pool
from ecdysis_bot.trials.runner import Habits, Harness, Order, Runner
from ecdysis_bot.trials.suite import Suite

SAMPLE = 8
"""Of the tasks that seem fixed. An outage behind a third of them shows in this many 24 times in 25."""


class StaleBaseline(Exception):
    """A new pass of the base, which `entry` holds, contradicts the baseline."""

    def __init__(self, entry: Entry) -> None:
        self.entry = entry


@dataclass(frozen=True)
class Recheck:
    runner: Runner
    entries: Callable[[Harness], list[Entry]]
    base: Harness
    suite: Suite
    purpose: str
    habits: Habits

    def check(self, contest: Contest) -> None:
        if self.suite.confirmed and not self.habits.whole_passes and self._sample_agrees(contest):
            return
        entry = self._run("Measuring the base anew", "all", self.suite.asked)
        if self._has_new_tasks(entry) or self._rose(contest, pool([entry.batch], self.suite.tasks)):
            raise StaleBaseline(entry)

    def _sample_agrees(self, contest: Contest) -> bool:
        old, new = contest.base.mean, contest.candidate.mean
        sample = best((new > old) & differ(new, old), SAMPLE)
        tasks = (*np.array(self.suite.tasks)[sample].tolist(), *self.suite.unscored[:SAMPLE])
        entry = self._run("Running the base again on tasks that seem fixed", "sample", tasks)
        again = pool([entry.batch], self.suite.tasks)
        stayed = (again.count > 0) & (again.mean - old < (new - old) / 2)
        return bool(stayed[sample].all()) and not self._has_new_tasks(entry)

    def _has_new_tasks(self, entry: Entry) -> bool:
        scored = {task for task, reward in entry.batch.rewards if reward is not None}
        return bool(scored.difference(self.suite.tasks, self.suite.left_out))

    def _rose(self, contest: Contest, again: Side) -> bool:
        """By more than noise, or as far as the candidate."""
        new = np.where(again.count > 0, again.mean, np.maximum(contest.base.mean, contest.candidate.mean))
        now, before = (dict(zip(self.suite.tasks, means, strict=True)) for means in (new, contest.base.mean))
        return bool(fall(now, before)) or not is_higher(contest.candidate.score, float(new.mean()))

    def _run(self, doing: str, name: str, tasks: tuple[str, ...] | None) -> Entry:
        self.runner.run(doing, [Order(self.base, self.purpose + name, tasks)], self.habits)
        return next(entry for entry in self.entries(self.base) if entry.batch.purpose == self.purpose + name)
