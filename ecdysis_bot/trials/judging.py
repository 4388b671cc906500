"""Drives the gate through the collector for one candidate."""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass

import numpy as np

from ecdysis_bot.errors import BudgetSpent, Outage
from ecdysis_bot.gate.batch import Batch
from ecdysis_bot.gate.contest import MAX_STEPS, Contest, Decision, Request
from ecdysis_bot.progress import log
from ecdysis_bot.trials.ledger import Entry
from ecdysis_bot.trials.pool import pool, with_forfeits
from ecdysis_bot.trials.recheck import Recheck
from ecdysis_bot.trials.runner import Habits, Harness, Runner
from ecdysis_bot.trials.suite import MOST_UNSCORED, PROBES, Suite, reported_cause
from ecdysis_bot.trials.tampering import tampering


def too_many_unscored(contest: Contest) -> bool:
    return bool(contest.candidate.closed.mean() > MOST_UNSCORED)


@dataclass(frozen=True)
class Judging:
    runner: Runner
    entries: Callable[[Harness], list[Entry]]
    round_id: str
    base: Harness
    candidate: Harness
    suite: Suite
    targets: Collection[str]
    trials: int
    thorough: bool
    rechecks: bool

    def run(
        self, rule: Callable[[Contest], Request | Decision], on_step: Callable[[], None]
    ) -> tuple[Contest, Decision]:
        """After a kill the same steps are gone through again, and the calls that had ended cost nothing."""
        for step in range(MAX_STEPS + 1):
            contest, habits = self._contest(step)
            odd = tampering(self._before(self.base, step), self._before(self.candidate, step), self.suite.pass_mark)
            answer = Decision("rejected", odd) if odd and not self.thorough else rule(contest)
            try:
                if isinstance(answer, Decision):
                    return contest, self._checked(step, contest, answer, habits)
                if not contest.steps_left:
                    break
                self._take(step, contest, answer, habits)
            except BudgetSpent as spent:
                return self._contest(step + 1)[0], Decision("inconclusive", str(spent))
            on_step()
        return contest, Decision("inconclusive", "The steps ran out before every task had its trials.")

    def _checked(self, step: int, contest: Contest, decision: Decision, habits: Habits) -> Decision:
        """Unscored tasks may sink a candidate only if the base can still score them."""
        unscored = contest.candidate.closed
        if too_many_unscored(contest):  # As the next base, it would be an outage in every round.
            decision = Decision("rejected", "The candidate cannot score over a fifth of the tasks.")
        if decision.outcome == "better" and self.rechecks:
            Recheck(self.runner, self.entries, self.base, self.suite, self._purpose(step), habits).check(contest)
        if decision.outcome == "better" or not unscored.any():
            return decision
        if not contest.steps_left:
            return Decision("inconclusive", "The steps ran out before its unscored tasks could be tried on the base.")
        probes = (unscored & (np.cumsum(unscored) <= PROBES)) * (2 if unscored.sum() == 1 else 1)
        purpose = self._purpose(step)
        orders = habits.orders(self.base, purpose, self.suite.tasks, probes)
        self.runner.run("Trying the candidate's unscored tasks on the base", orders, habits)
        entries = [entry for entry in self.entries(self.base) if entry.batch.purpose.startswith(purpose)]
        if not (pool((entry.batch for entry in entries), self.suite.tasks).count * probes).any():
            raise Outage(
                "Tasks that the base scored earlier now come back unscored on both sides, and an outage is not a "
                "score. Check the eval and the services it calls, then run again." + reported_cause(entries)
            )
        return decision

    def _take(self, step: int, contest: Contest, request: Request, habits: Habits) -> None:
        tasks, purpose = self.suite.tasks, self._purpose(step)
        orders, owed = (
            habits.orders(self.candidate, purpose, tasks, runs.candidate)
            + habits.orders(self.base, purpose, tasks, runs.base)
            for runs in (request, contest.owed)
        )
        if habits.whole_passes is None and contest.rollouts_left < len(orders) * habits.pass_size:
            orders = orders[: max(1, int(contest.rollouts_left) // habits.pass_size)]  # Each may cost a whole pass.
        if not self._paid_from(step):
            self.runner.budget.check(sum(map(habits.cost, owed)))  # Start nothing that could not end in a merge.
        self.runner.run(f"Gate step {step + 1}", orders, habits)
        for entry in self.entries(self.candidate):
            if entry.problem and entry.batch.purpose.startswith(purpose):
                log.warning("The collector failed on the candidate. %s", entry.problem)

    def _contest(self, step: int) -> tuple[Contest, Habits]:
        tasks = self.suite.tasks
        on_base, on_candidate = self._before(self.base, step), self._before(self.candidate, step)
        habits = Habits.seen_in(on_base + on_candidate, self.suite.listed)
        base, left = pool(on_base, tasks), self.runner.budget.rollouts_left
        contest = Contest(
            base=base,
            candidate=with_forfeits(pool(on_candidate, tasks), base, last_step=step == MAX_STEPS),
            targets=np.array([task in self.targets and task not in self.suite.hidden for task in tasks]),
            trials=self.trials,
            steps_left=MAX_STEPS - step,
            rollouts_left=math.inf if left is None else (left + self._paid_from(step)) // habits.trials_per_call,
            whole_passes=habits.whole_passes,
            thorough=self.thorough,
        )
        return contest, habits

    def _purpose(self, step: int | str) -> str:
        sides = f"{self.base.inputs[:12]}-{self.candidate.inputs[:12]}-{self.suite.measurement}"
        return f"{self.round_id}/gate/{sides}/{step}."

    def _is_from(self, step: int, batch: Batch) -> bool:
        return self._purpose(step) <= batch.purpose < self._purpose(MAX_STEPS)

    def _before(self, harness: Harness, step: int) -> list[Batch]:
        return [entry.batch for entry in self.entries(harness) if not self._is_from(step, entry.batch)]

    def _paid_from(self, step: int) -> int:
        """The rollouts that a killed run had already bought for this step and later ones."""
        entries = self.entries(self.base) + self.entries(self.candidate)
        return sum(len(entry.batch.rewards) for entry in entries if self._is_from(step, entry.batch))
