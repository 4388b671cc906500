"""Running the base once more before a merge, so that none rests on base runs from a single moment."""

from dataclasses import dataclass

import numpy as np

from ecdysis_bot.evaluation.runner import CollectorBehavior, PlannedCall, Runner
from ecdysis_bot.evaluation.score_rules import pool
from ecdysis_bot.evaluation.store import StoredCall
from ecdysis_bot.evaluation.suite import Suite
from ecdysis_bot.gate.contest import Contest, Side, differ, is_higher
from ecdysis_bot.gate.drift import fall
from ecdysis_bot.gate.picking import best
from ecdysis_bot.record.batch import Label

SAMPLE = 8
"""Of the tasks that seem fixed. An outage behind a third of them shows in this many 24 times in 25."""


class StaleBaseline(Exception):
    """A new pass of the base, which `call` holds, contradicts the baseline."""

    def __init__(self, call: StoredCall) -> None:
        self.call = call


@dataclass(frozen=True)
class Recheck:
    runner: Runner
    suite: Suite
    label: Label
    behavior: CollectorBehavior

    def check(self, contest: Contest) -> None:
        if self.suite.confirmed and not self.behavior.whole_passes and self._sample_agrees(contest):
            return
        call = self._run("Measuring the base anew", 1, self.suite.asked)
        if self._has_new_tasks(call) or self._rose(contest, pool([call.batch], self.suite.tasks)):
            raise StaleBaseline(call)

    def _sample_agrees(self, contest: Contest) -> bool:
        old, new = contest.base.mean, contest.candidate.mean
        sample = best((new > old) & differ(new, old), SAMPLE)
        tasks = (*np.array(self.suite.tasks)[sample].tolist(), *self.suite.unscored[:SAMPLE])
        call = self._run("Running the base again on tasks that seem fixed", 0, tasks)
        again = pool([call.batch], self.suite.tasks)
        stayed = (again.count > 0) & (again.mean - old < (new - old) / 2)
        return bool(stayed[sample].all()) and not self._has_new_tasks(call)

    def _has_new_tasks(self, call: StoredCall) -> bool:
        scored = {task for task, reward in call.batch.rewards if reward is not None}
        return bool(scored.difference(self.suite.tasks, self.suite.left_out))

    def _rose(self, contest: Contest, again: Side) -> bool:
        """By more than noise, or as far as the candidate."""
        new = np.where(again.count > 0, again.mean, np.maximum(contest.base.mean, contest.candidate.mean))
        now, before = (dict(zip(self.suite.tasks, means, strict=True)) for means in (new, contest.base.mean))
        return bool(fall(now, before)) or not is_higher(contest.candidate.score, float(new.mean()))

    def _run(self, doing: str, repeat: int, tasks: tuple[str, ...] | None) -> StoredCall:
        label = self.label._replace(purpose="recheck", repeat=repeat)
        return self.runner.run(doing, [PlannedCall(self.suite.base, label, tasks)], self.behavior)[0]
