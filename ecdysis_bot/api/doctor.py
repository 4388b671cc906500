"""The doctor's checks in order, the free ones first, on the same parts that a round would use."""

import os
from collections.abc import Iterator
from functools import cached_property

from ecdysis_bot.api.build import Runners, build_runners
from ecdysis_bot.api.invocation import Invocation
from ecdysis_bot.common.errors import UsageError
from ecdysis_bot.editor.editable import Editable
from ecdysis_bot.llm.model import Model
from ecdysis_bot.onboarding.doctor import noise, settings, workflows
from ecdysis_bot.onboarding.doctor.probe import Probe
from ecdysis_bot.onboarding.doctor.result import CheckResult, attempt, failed, passed, skipped, warning


class Doctor(Invocation):
    def findings(self, github: bool, with_noise: bool) -> Iterator[CheckResult]:
        try:
            repository, base, config, editable = self.repository, self.base_commit, self.config, self._editable
        except UsageError as error:
            yield failed("config", str(error), error.exit_code)
            yield skipped("the rest", "The other checks need a valid, committed config.")
            return
        yield from settings.committed(repository, base, config)
        yield from attempt("base", self._branch())
        yield from attempt("patterns", settings.patterns(repository, base, config))
        yield from settings.editable(editable, config)
        yield from settings.budget(config)
        yield from attempt("link", settings.secrets(repository, config))
        yield from settings.editor(config)
        yield from settings.confinement(config)
        if github or workflows.exist(repository, base):
            yield from attempt("workflows", workflows.check(repository, base, config))
            yield from attempt("github", self._permissions(asked=github))
        probe = Probe(repository, base, config)
        runners = build_runners(self, config, variables=probe.environment)
        for model in {model.table: model for model in runners.models}.values():
            yield from attempt("model", self._model_answers(model))
        yield from attempt("collector", self._eval_works(probe, runners, with_noise))

    @cached_property
    def _editable(self) -> Editable:
        return Editable.at(self.repository, self.base_commit, self.config)

    def _branch(self) -> Iterator[CheckResult]:
        yield passed("base", f"Rounds land on {self.backend.base_branch}.")

    def _permissions(self, asked: bool) -> Iterator[CheckResult]:
        if not asked and not any(map(os.environ.get, ("GITHUB_TOKEN", "GH_TOKEN", "ECDYSIS_APP_ID"))):
            yield skipped("github", "Set GITHUB_TOKEN to have the repository's permissions checked.")
            return

        from ecdysis_bot.github.check import permission_problems

        problems = [failed("github", problem) for problem in permission_problems(self.connect())]
        yield from problems or [passed("github", f"No permission is missing in {self.connect().name}.")]

    def _model_answers(self, model: Model) -> Iterator[CheckResult]:
        model.check()
        part = "" if model.table == "model" else f" for [{model.table}]"
        yield passed("model", f"{model.config.name} answered{part}.")
        if retirement := model.retirement():
            yield warning("model", retirement)

    def _eval_works(self, probe: Probe, runners: Runners, with_noise: bool) -> Iterator[CheckResult]:
        collector, config = runners.collector, self.config
        yield from probe.check(collector, self._editable.own_files)
        if with_noise and probe.works:
            passes = (probe.run(collector, self.base_commit, config.tasks.train, None) for _ in range(2))
            yield from attempt("noise", noise.check(passes, config))
