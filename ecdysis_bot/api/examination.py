"""The doctor's checks in order, the free ones first, on the same parts that a round would use."""

import os
from collections.abc import Iterator, Mapping
from functools import cached_property

from ecdysis_bot.api.wiring import Wiring
from ecdysis_bot.budget import Budget
from ecdysis_bot.config import BudgetConfig
from ecdysis_bot.editor.editable import Editable
from ecdysis_bot.errors import UsageError
from ecdysis_bot.llm.model import Model
from ecdysis_bot.onboarding.doctor import noise, settings, workflows
from ecdysis_bot.onboarding.doctor.finding import Finding, attempt, failed, passed, skipped
from ecdysis_bot.onboarding.doctor.probe import Probe


class Examination(Wiring):
    def findings(self, github: bool, with_noise: bool) -> Iterator[Finding]:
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
        yield from attempt("model", self._model_answers())
        yield from attempt("collector", self._eval_works(with_noise))

    def model_variables(self) -> Mapping[str, str]:
        return {**super().model_variables(), **self._probe.environment()}

    @cached_property
    def model(self) -> Model:
        """Outside the budget, so that a missing price does not hide whether the server answers."""
        return Model(self.config.model, self.secrets, Budget(BudgetConfig()), self._resources)

    @cached_property
    def _probe(self) -> Probe:
        return Probe(self.repository, self.base_commit, self.config)

    @cached_property
    def _editable(self) -> Editable:
        return Editable.at(self.repository, self.base_commit, self.config)

    def _branch(self) -> Iterator[Finding]:
        yield passed("base", f"Rounds land on {self.venue.base_branch}.")

    def _permissions(self, asked: bool) -> Iterator[Finding]:
        if not asked and not any(map(os.environ.get, ("GITHUB_TOKEN", "GH_TOKEN", "ECDYSIS_APP_ID"))):
            yield skipped("github", "Set GITHUB_TOKEN to have the repository's permissions checked.")
            return

        from ecdysis_bot.github.check import permission_problems

        problems = [failed("github", problem) for problem in permission_problems(self.connection)]
        yield from problems or [passed("github", f"No permission is missing in {self.connection.name}.")]

    def _model_answers(self) -> Iterator[Finding]:
        self.model.check()
        yield passed("model", f"{self.config.model.name} answered.")

    def _eval_works(self, with_noise: bool) -> Iterator[Finding]:
        probe, collector, config = self._probe, self.collector, self.config
        yield from probe.check(collector, self._editable.own_files)
        if with_noise and probe.works:
            passes = (probe.run(collector, self.base_commit, config.tasks.train, None) for _ in range(2))
            yield from attempt("noise", noise.check(passes, config))
