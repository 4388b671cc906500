"""The gate's verdict on a candidate."""

from collections.abc import Callable, Collection
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial

from ecdysis_bot.common.progress import log
from ecdysis_bot.evaluation.recheck import StaleBaseline
from ecdysis_bot.evaluation.runner import Runner
from ecdysis_bot.evaluation.scorer import Scorer, overrule, own_score
from ecdysis_bot.evaluation.steps import GateSteps, too_many_unscored
from ecdysis_bot.evaluation.store import StoredCall
from ecdysis_bot.evaluation.suite import Suite, measure_base
from ecdysis_bot.gate.confident import confident
from ecdysis_bot.gate.contest import Contest, Decision
from ecdysis_bot.gate.experience import Experience
from ecdysis_bot.gate.strict import strict
from ecdysis_bot.gate.summary import summarise
from ecdysis_bot.gate.verdict import Verdict
from ecdysis_bot.record.batch import Batch


class Judge:
    def __init__(self, runner: Runner, scorer: Scorer | None = None) -> None:
        self._runner, self._store, self.scorer = runner, runner.store, scorer
        self._strict = runner.config.gate.rule == "strict"
        self._experience: dict[tuple[str, tuple[str, ...]], Experience] = {}

    def judge(
        self,
        suite: Suite,
        commit: str,
        targets: Collection[str] = (),
        on_step: Callable[[], None] = lambda: None,
        thorough: bool = False,
    ) -> tuple[Verdict, Suite]:
        """The verdict, and the suite that it is on: the base may have been measured anew."""
        candidate, trials = self._runner.harness(commit), self._runner.config.gate.trials
        self._store.use(suite.base.inputs, candidate.inputs)
        # Under the strict rule, several trials already come from different moments.
        rechecks = not (self._strict and trials > 1 and suite.confirmed)
        steps = GateSteps(self._runner, suite, candidate, set(targets), thorough, rechecks)
        with self._store.dropping_on_outage():
            try:
                contest, decision = self._apply_rule(steps, on_step)
            except StaleBaseline as stale:
                # The new pass is the better of two, so it needs no check of its own.
                suite = self._replace_baseline(suite, stale.call)
                contest, decision = self._apply_rule(replace(steps, suite=suite, rechecks=False), on_step)
        if decision.outcome == "better":  # As the next base, it then needs no first pass.
            now = datetime.now(UTC)
            mark = Batch(inputs=candidate.inputs, purpose="suite", at=now, asked=(), rewards=(), suite=suite.listed)
            self._store.add(StoredCall(batch=mark))
        verdict = summarise(contest, decision, suite.tasks, suite.hidden, suite.pass_mark)
        lost_on_rewards = verdict.outcome == "rejected" and not (contest.owed.rollouts or too_many_unscored(contest))
        if self.scorer and (verdict.outcome == "better" or (self._strict and lost_on_rewards)):
            trials = max(trials, int(min(contest.base.count.min(), contest.candidate.count.min())))
            old, new = (
                own_score(self.scorer, self._runner.calls(suite.round_id, harness), side, suite, trials)
                for harness, side in ((suite.base, contest.base), (candidate, contest.candidate))
            )
            verdict = overrule(verdict, old, new, alone=self._strict)
        return verdict, suite

    def _apply_rule(self, steps: GateSteps, on_step: Callable[[], None]) -> tuple[Contest, Decision]:
        base, candidate = ((harness.inputs, steps.suite.tasks) for harness in (steps.suite.base, steps.candidate))
        if base == candidate:
            same = Decision("rejected", "The candidate changes nothing in `inputs`, so it ties with the base.")
            return steps.run(lambda _: same, on_step)
        if self._strict:
            return steps.run(strict, on_step)
        experience = self._experience.get(base, Experience())
        contest, decision = steps.run(partial(confident, experience=experience), on_step)
        if candidate not in self._experience:  # Learning twice from the same trials would count them twice.
            self._experience = dict(zip((base, candidate), experience.after(contest), strict=True))
        return contest, decision

    def _replace_baseline(self, suite: Suite, call: StoredCall) -> Suite:
        log.info("The base did better than when it was first measured. The candidate is judged on the new pass.")
        listed = tuple(dict.fromkeys([*suite.listed, *dict(call.batch.rewards)]))
        self._store.drop(suite.base.inputs)
        self._store.add(call.replace(batch=call.batch.replace(purpose="baseline", suite=listed)))
        self._experience = {}
        return measure_base(self._runner, suite.round_id, suite.base.commit)
