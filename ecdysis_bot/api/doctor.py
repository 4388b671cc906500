"""The doctor's checks in order, the free ones first, on the same parts that a round would use."""

import os
from collections.abc import Iterator
from functools import cached_property

from ecdysis_bot.api.build import Runners, build_runners
from ecdysis_bot.api.invocation import Invocation
from ecdysis_bot.common.errors import UsageError
from ecdysis_bot.editor.editable import Editable
from ecdysis_bot.llm.model import Model
from ecdysis_bot.onboarding.doctor import actions, context, noise, settings, workflows
from ecdysis_bot.onboarding.doctor.probe import Probe
from ecdysis_bot.onboarding.doctor.result import CheckResult, attempt, failed, passed, skipped, warning
from ecdysis_bot.repo.commit_texts import CommitTexts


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
        on_actions = workflows.exist(repository, base)
        if github or on_actions:
            yield from attempt("workflows", workflows.check(repository, base, config))
            yield from attempt("github", self._permissions(asked=github, on_actions=on_actions))
        if on_actions:
            yield from attempt("ci", self._merges_start_workflows())
        probe = Probe(repository, base, config)
        runners = build_runners(self, config, variables=probe.environment)
        for model in {model.table: model for model in runners.models}.values():
            yield from attempt("model", self._model_answers(model))
        yield from attempt("collector", self._eval_works(probe, runners, with_noise))
        if on_actions and probe.works:
            yield from attempt("minutes", self._minutes(probe.rollout_seconds))

    @cached_property
    def _editable(self) -> Editable:
        return Editable.at(self.repository, self.base_commit, self.config)

    def _branch(self) -> Iterator[CheckResult]:
        yield passed("base", f"Rounds land on {self.backend.base_branch}.")

    def _permissions(self, asked: bool, on_actions: bool) -> Iterator[CheckResult]:
        if not asked and not any(map(os.environ.get, ("GITHUB_TOKEN", "GH_TOKEN", "ECDYSIS_APP_ID"))):
            yield skipped("github", "Set GITHUB_TOKEN to have the repository's permissions checked.")
            return

        from ecdysis_bot.github.check import permission_problems, rules_that_need_a_person

        problems = [failed("github", problem) for problem in permission_problems(self.connect())]
        yield from problems or [passed("github", f"No permission is missing in {self.connect().name}.")]
        waits = rules_that_need_a_person(self.connect(), self.backend.base_branch, on_actions=on_actions)
        yield from (warning("rules", text) for text in waits)

    def _merges_start_workflows(self) -> Iterator[CheckResult]:
        from ecdysis_bot.github.check import workflows_have_app

        others = workflows.others_started_by_commits(self.repository, self.base_commit)
        yield actions.merges_start_workflows(others, bool(self._connection and workflows_have_app(self._connection)))

    def _minutes(self, rollout_seconds: float) -> Iterator[CheckResult]:
        judged = (each for each in self.history.rounds(20) if each.verdict and each.folder == self.repository.folder)
        last_rollouts = next((record.usage.rollouts for record in judged), 0)
        is_public = bool(self._connection and not self._connection.details.private)
        yield actions.minutes(self.config, rollout_seconds, last_rollouts, is_public)

    def _model_answers(self, model: Model) -> Iterator[CheckResult]:
        model.check()
        part = "" if model.table == "model" else f" for [{model.table}]"
        yield passed("model", f"{model.config.name} answered{part}.")
        if retirement := model.retirement():
            yield warning("model", retirement)

    def _eval_works(self, probe: Probe, runners: Runners, with_noise: bool) -> Iterator[CheckResult]:
        collector, config = runners.collector, self.config
        yield from probe.check(collector, self._editable.own_files)
        if probe.works:
            texts = CommitTexts(self.repository, self.base_commit, self._editable.files)
            yield context.check(probe.runs, texts, self._editable)
        if with_noise and probe.works:
            passes = (probe.run(collector, self.base_commit, config.tasks.train, None) for _ in range(2))
            yield from attempt("noise", noise.check(passes, config))
