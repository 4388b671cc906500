"""Drives the gate through the collector for one candidate."""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass

import numpy as np

from ecdysis_bot.common.errors import BudgetSpent, Outage
from ecdysis_bot.common.progress import log
from ecdysis_bot.evaluation.recheck import Recheck
from ecdysis_bot.evaluation.runner import CollectorBehavior, Harness, Runner
from ecdysis_bot.evaluation.score_rules import pool, with_forfeits
from ecdysis_bot.evaluation.store import StoredCall
from ecdysis_bot.evaluation.suite import GATE, MOST_UNSCORED, PROBES, Suite, reported_cause
from ecdysis_bot.evaluation.tampering import tampering
from ecdysis_bot.gate.contest import MAX_STEPS, Contest, Decision, Request
from ecdysis_bot.record.batch import Batch, Label


def too_many_unscored(contest: Contest) -> bool:
    return bool(contest.candidate.closed.mean() > MOST_UNSCORED)


@dataclass(frozen=True)
class GateSteps:
    runner: Runner
    suite: Suite
    candidate: Harness
    targets: Collection[str]
    thorough: bool
    rechecks: bool

    def run(
        self, rule: Callable[[Contest], Request | Decision], on_step: Callable[[], None]
    ) -> tuple[Contest, Decision]:
        """After a kill the same steps are gone through again, and the calls that had ended cost nothing."""
        for step in range(MAX_STEPS + 1):
            contest, behavior = self._contest(step)
            odd = tampering(
                self._before(self.suite.base, step), self._before(self.candidate, step), self.suite.pass_mark
            )
            answer = Decision("rejected", odd) if odd and not self.thorough else rule(contest)
            try:
                if isinstance(answer, Decision):
                    return contest, self._checked(step, contest, answer, behavior)
                if not contest.steps_left:
                    break
                self._take(step, contest, answer, behavior)
            except BudgetSpent as spent:
                return self._contest(step + 1)[0], Decision("inconclusive", str(spent))
            on_step()
        return contest, Decision("inconclusive", "The steps ran out before every task had its trials.")

    def _checked(self, step: int, contest: Contest, decision: Decision, behavior: CollectorBehavior) -> Decision:
        """Unscored tasks may sink a candidate only if the base can still score them."""
        unscored = contest.candidate.closed
        if too_many_unscored(contest):  # As the next base, it would be an outage in every round.
            decision = Decision("rejected", "The candidate cannot score over a fifth of the tasks.")
        if decision.outcome == "better" and self.rechecks:
            Recheck(self.runner, self.suite, self._label(step), behavior).check(contest)
        if decision.outcome == "better" or not unscored.any():
            return decision
        if not contest.steps_left:
            return Decision("inconclusive", "The steps ran out before its unscored tasks could be tried on the base.")
        probes = (unscored & (np.cumsum(unscored) <= PROBES)) * (2 if unscored.sum() == 1 else 1)
        planned = behavior.plan(self.suite.base, self._label(step), self.suite.tasks, probes)
        calls = self.runner.run("Trying the candidate's unscored tasks on the base", planned, behavior)
        if not (pool((call.batch for call in calls), self.suite.tasks).count * probes).any():
            raise Outage(
                "Tasks that the base scored earlier now come back unscored on both sides, and an outage is not a "
                "score. Check the eval and the services it calls, then run again." + reported_cause(calls)
            )
        return decision

    def _take(self, step: int, contest: Contest, request: Request, behavior: CollectorBehavior) -> None:
        tasks, label = self.suite.tasks, self._label(step)
        planned, owed = (
            behavior.plan(self.candidate, label, tasks, runs.candidate)
            + behavior.plan(self.suite.base, label, tasks, runs.base)
            for runs in (request, contest.owed)
        )
        if behavior.whole_passes is None and contest.rollouts_left < len(planned) * behavior.pass_size:
            planned = planned[: max(1, int(contest.rollouts_left) // behavior.pass_size)]  # Each may cost a whole pass.
        if not self._paid_from(step):
            self.runner.budget.check(sum(map(behavior.cost, owed)))  # Start nothing that could not end in a merge.
        for call in self.runner.run(f"Gate step {step + 1}", planned, behavior):
            if call.problem and call.batch.inputs == self.candidate.inputs:
                log.warning("The collector failed on the candidate. %s", call.problem)

    def _contest(self, step: int) -> tuple[Contest, CollectorBehavior]:
        tasks = self.suite.tasks
        on_base, on_candidate = self._before(self.suite.base, step), self._before(self.candidate, step)
        behavior = CollectorBehavior.seen_in(on_base + on_candidate, self.suite.listed)
        base, left = pool(on_base, tasks), self.runner.budget.rollouts_left
        contest = Contest(
            base=base,
            candidate=with_forfeits(pool(on_candidate, tasks), base, last_step=step == MAX_STEPS),
            targets=np.array([task in self.targets and task not in self.suite.hidden for task in tasks]),
            trials=self.runner.config.gate.trials,
            steps_left=MAX_STEPS - step,
            rollouts_left=math.inf if left is None else (left + self._paid_from(step)) // behavior.trials_per_call,
            whole_passes=behavior.whole_passes,
            thorough=self.thorough,
        )
        return contest, behavior

    def _label(self, step: int) -> Label:
        subject = f"{self.suite.base.inputs[:12]}-{self.candidate.inputs[:12]}-{self.suite.measurement}"
        return Label(self.suite.round_id, "gate", subject, step)

    def _is_from(self, step: int, batch: Batch) -> bool:
        label = self._label(step)
        return (
            (batch.round, batch.subject) == (label.round, label.subject)
            and batch.purpose in GATE
            and batch.step >= step
        )

    def _calls(self, harness: Harness) -> list[StoredCall]:
        return self.runner.calls(self.suite.round_id, harness)

    def _before(self, harness: Harness, step: int) -> list[Batch]:
        return [call.batch for call in self._calls(harness) if not self._is_from(step, call.batch)]

    def _paid_from(self, step: int) -> int:
        """The rollouts that a killed run had already bought for this step and later ones."""
        calls = self._calls(self.suite.base) + self._calls(self.candidate)
        return sum(len(call.batch.rewards) for call in calls if self._is_from(step, call.batch))
