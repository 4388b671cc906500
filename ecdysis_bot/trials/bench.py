"""Where harnesses are measured: the baseline, the evidence and the gate's verdict, from one pool of trials."""

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from uuid import uuid4

import numpy as np

from ecdysis_bot.budget import Budget
from ecdysis_bot.collector.protocol import Collector
from ecdysis_bot.config import Config, TasksConfig
from ecdysis_bot.errors import Outage, UsageError
from ecdysis_bot.gate.batch import Batch
from ecdysis_bot.gate.confident import confident
from ecdysis_bot.gate.contest import Contest, Decision, Side
from ecdysis_bot.gate.drift import fall
from ecdysis_bot.gate.experience import Experience
from ecdysis_bot.gate.strict import interval_of_mean, strict
from ecdysis_bot.gate.summary import summarise
from ecdysis_bot.gate.verdict import Verdict
from ecdysis_bot.progress import log
from ecdysis_bot.record import Baseline
from ecdysis_bot.results.trajectory import Trajectory
from ecdysis_bot.trials.evidence import choose, failing_tasks, runs_by_task
from ecdysis_bot.trials.judging import Judging, too_many_unscored
from ecdysis_bot.trials.ledger import Entry, Ledger
from ecdysis_bot.trials.pool import pool
from ecdysis_bot.trials.recheck import StaleBaseline
from ecdysis_bot.trials.runner import Habits, Harness, Runner
from ecdysis_bot.trials.scorer import Scorer, overrule, own_score
from ecdysis_bot.trials.suite import Suite, measure_base


class Bench:
    def __init__(
        self,
        config: Config,
        collector: Collector,
        budget: Budget,
        fingerprint: Callable[[str], str],
        folder: Path | None,
        scorer: Scorer | None = None,
    ) -> None:
        self._config, self._collector, self._scorer = config, collector, scorer
        self.fingerprint = fingerprint
        self._ledger = Ledger(folder)
        self._runner = Runner(collector, budget, self._ledger, config.collector.pass_mark(()).sign)
        self._strict = config.gate.rule == "strict"
        self._previous: Baseline | None = None
        self._suites: dict[tuple[str, str], Suite] = {}
        self._experience: dict[tuple[str, tuple[str, ...]], Experience] = {}
        self._in_play: tuple[str, ...] = ()

    def resume(self, batches: Iterable[Batch]) -> None:
        """Take up the trials that a killed run left in the folder and in its record."""
        batches = tuple(batches)
        self._ledger.resume(batches)
        self._in_play = tuple(dict.fromkeys(batch.inputs for batch in batches))

    def forget(self) -> None:
        """Drop the trials on disk, so that the next invocation measures its own."""
        self._ledger.forget()

    def discard(self) -> None:
        """Drop the trials of the harnesses in play, in memory and on disk: they were measured in an outage."""
        for inputs in self._in_play:
            self._ledger.drop(inputs)
        self._suites, self._experience = {}, {}

    def batches(self) -> tuple[Batch, ...]:
        """What a fresh runner needs to go on with the round."""
        return tuple(entry.batch for inputs in self._in_play for entry in self._ledger.of(inputs))

    def baseline(self, round_id: str, commit: str, previous: Baseline | None) -> Baseline:
        self._previous = previous or self._previous
        base, suite = self._measured(round_id, commit)
        entries = self._before_gate(round_id, base)
        side = pool((entry.batch for entry in entries), suite.tasks)
        own = self._own_score(entries, side, suite, side) if self._strict and self._scorer else None
        means = suite.pass_mark.sign * side.mean + 0
        return Baseline(
            score=suite.pass_mark.sign * side.score + 0 if own is None else own,
            interval=interval_of_mean(means) if own is None else None,
            tasks=dict(zip(suite.tasks, means.tolist(), strict=True)),
            hidden=tuple(sorted(suite.hidden)),
            unscored=suite.unscored,
            inputs=base.inputs,
            pass_mark=suite.pass_mark,
        )

    def drift(self, previous: Baseline | None, current: Baseline) -> str:
        if previous is None or not (fell := fall(previous.tasks, current.tasks, current.pass_mark.sign)):
            return ""
        cause = (
            "Nothing in `inputs` changed, so the model or a service that the eval calls probably did."
            if previous.inputs == current.inputs
            else "The cause may be a commit since then, or a change in the model."
        )
        before, after, tasks = fell
        moved = f"{'fell' if after < before else 'rose'} from {before:.2f} to {after:.2f}"
        return f"The baseline {moved} on the same {tasks} tasks, more than noise. {cause}"

    def evidence(self, round_id: str, commit: str) -> tuple[Trajectory, ...]:
        """The base's runs that models may see: no hidden or test task, and the same again after a kill."""
        base, suite = self._measured(round_id, commit)
        failing = self._failing(round_id, base, suite)
        runs = runs_by_task(self._before_gate(round_id, base))
        if (untraced := np.array([task in failing and not runs[task] for task in suite.tasks])).any():
            habits = Habits.seen_in([entry.batch for entry in self._entries(round_id, base)], suite.listed)
            orders = habits.orders(base, f"{round_id}/traces/{uuid4().hex[:8]}.", suite.tasks, untraced.astype(int))
            self._runner.run("Running the failing tasks again for their traces", orders, habits)
            failing = self._failing(round_id, base, suite)
            runs = runs_by_task(self._before_gate(round_id, base))
        seen = (task for task in suite.tasks if task not in suite.hidden)
        return tuple(run for task in seen for run in choose(runs[task], task in failing, suite.pass_mark))

    def judge(
        self, round_id: str, base: str, candidate: str, targets: Collection[str], on_step: Callable[[], None]
    ) -> Verdict:
        return self._judge(round_id, base, candidate, targets, on_step, thorough=False)

    def compare(self, base: str, candidate: str, tasks: tuple[str, ...] | None, trials: int | None) -> Verdict:
        """The verdict on trials of its own, with every task run on both sides. `tasks` may name test tasks."""
        config = self._config.replace(
            tasks=TasksConfig(train=tasks) if tasks else self._config.tasks,
            gate=self._config.gate.replace(trials=trials or self._config.gate.trials),
        )
        apart = Bench(config, self._collector, self._runner.budget, self.fingerprint, None, self._scorer)
        return apart._judge("compare", base, candidate, (), lambda: None, thorough=True)

    def _judge(
        self,
        round_id: str,
        base_commit: str,
        commit: str,
        targets: Collection[str],
        on_step: Callable[[], None],
        thorough: bool,
    ) -> Verdict:
        base, suite = self._measured(round_id, base_commit)
        candidate = Harness(commit, self.fingerprint(commit))
        self._in_play = tuple(dict.fromkeys([base.inputs, candidate.inputs]))
        self._ledger.keep_traces_of(self._in_play)
        entries, trials = partial(self._entries, round_id), self._config.gate.trials
        # Under the strict rule several trials are several moments already.
        rechecks = not (self._strict and trials > 1 and suite.confirmed)
        judging = Judging(
            self._runner, entries, round_id, base, candidate, suite, set(targets), trials, thorough, rechecks
        )
        with self._discarding_outage():
            try:
                contest, decision = self._apply_rule(judging, on_step)
            except StaleBaseline as stale:
                # The new pass is the better of two moments, so it needs no check of its own.
                suite = self._replace_baseline(round_id, base, stale.entry)
                contest, decision = self._apply_rule(replace(judging, suite=suite, rechecks=False), on_step)
        if decision.outcome == "better":
            self._hand_on_suite(candidate, suite)

        verdict = summarise(contest, decision, suite.tasks, suite.hidden, suite.pass_mark)
        fully_scored = not contest.owed.rollouts and not too_many_unscored(contest)
        if self._scorer and (
            verdict.outcome == "better" or (self._strict and fully_scored and verdict.outcome == "rejected")
        ):
            old = self._own_score(entries(base), contest.base, suite, contest.candidate)
            new = self._own_score(entries(candidate), contest.candidate, suite, contest.base)
            verdict = overrule(verdict, old, new, alone=self._strict)
        return verdict

    def _apply_rule(self, judging: Judging, on_step: Callable[[], None]) -> tuple[Contest, Decision]:
        base, candidate = ((harness.inputs, judging.suite.tasks) for harness in (judging.base, judging.candidate))
        if base == candidate:
            same = Decision("rejected", "The candidate changes nothing in `inputs`, so it ties with the base.")
            return judging.run(lambda _: same, on_step)
        if self._strict:
            return judging.run(strict, on_step)
        experience = self._experience.get(base, Experience())
        contest, decision = judging.run(partial(confident, experience=experience), on_step)
        if candidate not in self._experience:  # Learning twice from the same trials would count them twice.
            self._experience = dict(zip((base, candidate), experience.after(contest), strict=True))
        return contest, decision

    def _replace_baseline(self, round_id: str, base: Harness, entry: Entry) -> Suite:
        log.info("The base did better than when it was first measured. The candidate is judged on the new pass.")
        listed = tuple(dict.fromkeys([*self._measured(round_id, base.commit)[1].listed, *dict(entry.batch.rewards)]))
        self._ledger.drop(base.inputs)
        self._ledger.add(entry.replace(batch=entry.batch.replace(purpose=f"{round_id}/base/anew.", suite=listed)))
        self._suites, self._experience = {}, {}
        return self._measured(round_id, base.commit)[1]

    def _hand_on_suite(self, candidate: Harness, suite: Suite) -> None:
        """A candidate that has run every task needs no first pass if it becomes the base."""
        now = datetime.now(UTC)
        mark = Batch(inputs=candidate.inputs, purpose="suite", at=now, asked=(), rewards=(), suite=suite.listed)
        self._ledger.add(Entry(batch=mark))

    def _own_score(self, entries: list[Entry], side: Side, suite: Suite, other: Side) -> float:
        assert self._scorer
        trials = max(self._config.gate.trials, int(min(side.count.min(), other.count.min())))
        return own_score(self._scorer, entries, side, suite, trials)

    def _measured(self, round_id: str, commit: str) -> tuple[Harness, Suite]:
        base = Harness(commit, self.fingerprint(commit))
        if base.inputs not in self._in_play:
            self._in_play = (base.inputs,)
        if (key := (round_id, base.inputs)) not in self._suites:
            entries = partial(self._entries, round_id, base)
            with self._discarding_outage():
                self._suites = {key: measure_base(self._runner, self._config, base, round_id, entries, self._previous)}
        return base, self._suites[key]

    @contextmanager
    def _discarding_outage(self) -> Iterator[None]:
        """The next run has to measure again, and not take up the trials that failed."""
        try:
            yield
        except (Outage, UsageError):
            self.discard()
            raise

    def _entries(self, round_id: str, harness: Harness) -> list[Entry]:
        """The strict rule measures both sides afresh in each round."""
        scope = f"{round_id}/" if self._strict else ""
        return [entry for entry in self._ledger.of(harness.inputs) if entry.batch.purpose.startswith(scope)]

    def _before_gate(self, round_id: str, base: Harness) -> list[Entry]:
        gate = f"{round_id}/gate/{base.inputs[:12]}"
        return [entry for entry in self._entries(round_id, base) if not entry.batch.purpose.startswith(gate)]

    def _failing(self, round_id: str, base: Harness, suite: Suite) -> set[str]:
        seen = [task for task in suite.tasks if task not in suite.hidden]
        side = pool((entry.batch for entry in self._before_gate(round_id, base)), seen)
        return failing_tasks(side, seen, suite.pass_mark) if seen else set()
