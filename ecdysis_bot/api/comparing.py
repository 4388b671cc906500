"""The gate's verdict on two given commits."""

from dataclasses import dataclass
from functools import cache, partial

from ecdysis_bot.api.build import Runners, build_runner
from ecdysis_bot.api.invocation import Invocation
from ecdysis_bot.common.errors import Paused
from ecdysis_bot.common.progress import log
from ecdysis_bot.config import Config
from ecdysis_bot.editor.editable import Editable
from ecdysis_bot.evaluation.check import Check
from ecdysis_bot.evaluation.judge import Judge
from ecdysis_bot.evaluation.placebo import placebo
from ecdysis_bot.evaluation.scorer import Scorer
from ecdysis_bot.evaluation.suite import measure_base
from ecdysis_bot.gate.verdict import Verdict


@dataclass(frozen=True)
class Comparison:
    invocation: Invocation
    runners: Runners
    scorer: Scorer | None

    def verdict(self, config: Config, base: str, candidate: str, check: bool) -> Verdict:
        repository = self.invocation.repository
        may_edit = Editable.at(repository, base, config)
        if others := [path for path in repository.changes(base, candidate) if not may_edit(path)]:
            log.warning(
                "The two also differ outside `editable` (%s). Each side is scored by its own copy of the eval.",
                ", ".join(others[:5]),
            )
        verdict = self._judged(config, base, candidate)
        if not check or verdict.regression:
            return verdict
        if config.harness.check and (output := Check(repository, self.runners.check).failure(base, candidate)):
            log.warning("%s", output)
            return verdict.stopped("The candidate fails `check`.")
        if verdict.outcome != "better" and self._is_worse(config, base, candidate, verdict):
            return verdict.stopped("The candidate is worse: the base would pass the gate against it.")
        return verdict

    def _is_worse(self, config: Config, base: str, candidate: str, verdict: Verdict) -> bool:
        """A lower score alone would fail half of all harmless changes on a noisy suite."""
        sign, score = config.collector.pass_mark(()).sign, verdict.candidate_score
        if score is None or sign * (score - verdict.baseline_score) >= 0:
            return False
        gate = config.gate.replace(max_cost_ratio=float("inf"), hidden=0)
        unlimited = config.replace(gate=gate, tasks=config.tasks.replace(protected=()))
        return self._judged(unlimited, candidate, base).outcome == "better"

    def _judged(self, config: Config, base: str, candidate: str) -> Verdict:
        repository = self.invocation.repository
        may_edit, changes = Editable.at(repository, base, config), repository.changes(base, candidate)
        placebos = cache(partial(placebo, repository, base, changes, may_edit.own_files))
        while True:
            runner = build_runner(self.invocation, self.runners, config)
            try:
                suite = measure_base(runner, "compare", base)
                verdict = Judge(runner, suite, candidate, placebos, scorer=self.scorer, chosen=False).verdict()
                return verdict.replace(size=may_edit.size(changes))
            except Paused:
                if not self.runners.links.renew():
                    raise
