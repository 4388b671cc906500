"""The gate's verdict on a candidate."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from hashlib import sha256

from ecdysis_bot.common.errors import BudgetSpent, Outage
from ecdysis_bot.common.progress import log
from ecdysis_bot.config import Config
from ecdysis_bot.evaluation.driver import Driver, MoreTasks
from ecdysis_bot.evaluation.runner import Harness, Runner
from ecdysis_bot.evaluation.score_rules import pool
from ecdysis_bot.evaluation.scorer import Scorer, overrule, own_score
from ecdysis_bot.evaluation.store import StoredCall
from ecdysis_bot.evaluation.suite import MOST_UNSCORED, Suite, before_gate, measure_base
from ecdysis_bot.evaluation.tampering import tampering
from ecdysis_bot.gate.confirmation import Confirmation
from ecdysis_bot.gate.contest import Contest, Decision, Side
from ecdysis_bot.gate.drift import is_worse
from ecdysis_bot.gate.plan import Plan
from ecdysis_bot.gate.strict import strict
from ecdysis_bot.gate.summary import summarise
from ecdysis_bot.gate.verdict import Verdict
from ecdysis_bot.record.batch import Batch, Label


def rollouts_to_merge(config: Config, tasks: int) -> int:
    """The least that a merge takes once the base is measured."""
    return tasks * config.gate.trials * (1 if config.gate.rule == "strict" else 2)


@dataclass
class Judge:
    runner: Runner
    suite: Suite
    """It is replaced if the base has to be measured anew."""
    commit: str
    placebo: Callable[[int], str]
    targets: Collection[str] = ()
    scorer: Scorer | None = None
    on_step: Callable[[], None] = lambda: None
    chosen: bool = True
    """Whether the candidate was chosen by the base's runs so far."""

    def first_pass(self) -> Side:
        """The candidate on every task. The verdict begins with these same runs."""
        driver = self._driver()
        self._require_budget(driver)

        def plan() -> Plan[Side]:
            return (yield next(self._plan(driver)))[self.commit]

        return driver.run(plan())

    def usable_first_pass(self) -> Side | None:
        """None if the budget, a tie or broken results end the test, which the verdict then says."""
        if self._candidate.inputs == self.suite.base.inputs:
            return None
        try:
            first = self.first_pass()
        except BudgetSpent:
            return None
        return None if first.closed.mean() > MOST_UNSCORED or self._tampering() else first

    def verdict(self) -> Verdict:
        with self.runner.store.dropping_on_outage():
            try:
                decision = self._decide()
            except MoreTasks:
                log.info("The base now scores tasks that its first pass lacked, so it is measured anew.")
                self._measure_anew()
                try:
                    decision = self._decide()
                except MoreTasks:
                    raise Outage(
                        "The collector's set of tasks keeps changing. Check that it runs to its end."
                    ) from None
        suite, contest = self.suite, decision.contest
        targets = suite.mask(set(self.targets) - suite.hidden)
        verdict = summarise(decision, suite.tasks, targets, suite.hidden, suite.pass_mark)
        if self.scorer and (verdict.outcome == "better" or (self._strict and decision.gain)):
            trials = int(min(contest.base.count.min(), contest.candidate.count.min()))
            old, new = (
                own_score(self.scorer, self.runner.calls(suite.round_id, harness), side, suite, trials)
                for harness, side in ((suite.base, contest.base), (self._candidate, contest.candidate))
            )
            verdict = overrule(verdict, old, new, alone=self._strict)
        if verdict.outcome == "better":  # As the next base, it then needs no first pass.
            inputs, now = self._candidate.inputs, datetime.now(UTC)
            mark = Batch(inputs=inputs, purpose="suite", at=now, asked=(), rewards=(), suite=suite.listed)
            self.runner.store.add(StoredCall(batch=mark))
        if is_worse(self._known().mean - contest.base.mean):  # The first pass met an outage, so no round may use it.
            self._keep_only_the_latest_pass()
        return verdict

    def _decide(self) -> Decision:
        driver = self._driver()
        if self._candidate.inputs == self.suite.base.inputs:
            tie = "The candidate changes nothing in `inputs`, so it ties with the base."
            return Decision("rejected", tie, Contest(driver.known, driver.known))
        try:
            first = Contest(driver.known, self.first_pass())
            if (first.candidate.closed.any() and not first.leads) or first.candidate.closed.mean() > MOST_UNSCORED:
                driver.require_working_eval(first.candidate.closed)
            if first.candidate.closed.mean() > MOST_UNSCORED:  # As the next base, it would be an outage in every round.
                return Decision("rejected", "The candidate cannot score over a fifth of the tasks.", first)
            decision = Decision("rejected", "", first) if self._tampering() else driver.run(self._plan(driver))
        except BudgetSpent as spent:
            own = (call.batch for call in self._calls(self._candidate) if call.batch.subject == driver.label.subject)
            return Decision("inconclusive", str(spent), Contest(driver.known, pool(own, self.suite.tasks)))
        return Decision("rejected", why, decision.contest) if (why := self._tampering()) else decision

    def _plan(self, driver: Driver) -> Plan[Decision]:
        suite, gate = self.suite, self.runner.config.gate
        if self._strict:
            return strict(suite.base.commit, self.commit, driver.known, gate.trials, suite.confirmed)

        def placebo(number: int) -> str:
            driver.like_base.add(commit := self.placebo(number))
            return commit

        return Confirmation(
            base=suite.base.commit,
            candidate=self.commit,
            placebo=placebo,
            known=driver.known,
            known_is_unused=not self.chosen,
            hidden=suite.mask(suite.hidden),
            trials=gate.trials,
            confidence=gate.confidence,
            takes_subsets=not driver.behavior().whole_passes,
        ).plan()

    def _require_budget(self, driver: Driver) -> None:
        """Start nothing that could not end in a merge."""
        if not any(call.batch.label[:3] == driver.label[:3] for call in self._calls(self._candidate)):
            tasks = len(self.suite.tasks)
            self.runner.budget.check(rollouts_to_merge(self.runner.config, tasks) if self.chosen else tasks)

    def _driver(self) -> Driver:
        sides = repr((self.suite.base.inputs, self._candidate.inputs, self.suite.tasks))
        label = Label(self.suite.round_id, "confirm", sha256(sides.encode()).hexdigest()[:16])
        return Driver(self.runner, self.suite, self._known(), label, "Scoring the candidate", self.on_step)

    def _known(self) -> Side:
        return pool((call.batch for call in before_gate(self.runner, self.suite)), self.suite.tasks)

    def _tampering(self) -> str:
        base, candidate = ([call.batch for call in self._calls(side)] for side in (self.suite.base, self._candidate))
        return tampering(base, candidate, self.suite.pass_mark) if self.chosen else ""

    def _measure_anew(self) -> None:
        self.runner.store.drop(self.suite.base.inputs)
        self.suite = measure_base(self.runner, self.suite.round_id, self.suite.base.commit)

    def _keep_only_the_latest_pass(self) -> None:
        latest = max(reversed(self._calls(self.suite.base)), key=lambda call: len(call.batch.rewards))
        self.runner.store.drop(self.suite.base.inputs)
        self.runner.store.add(latest.replace(batch=latest.batch.replace(purpose="baseline", suite=self.suite.listed)))

    def _calls(self, harness: Harness) -> list[StoredCall]:
        return self.runner.calls(self.suite.round_id, harness)

    @cached_property
    def _candidate(self) -> Harness:
        return self.runner.harness(self.commit)

    @property
    def _strict(self) -> bool:
        return self.runner.config.gate.rule == "strict"
