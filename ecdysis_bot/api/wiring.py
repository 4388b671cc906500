"""Builds each part when it is first needed. Imports are late so that a command loads only what it uses."""

import os
from collections.abc import Mapping
from contextlib import ExitStack, closing, suppress
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Self

from ecdysis_bot.budget import Budget
from ecdysis_bot.config import EMBEDDED, Config
from ecdysis_bot.errors import UsageError
from ecdysis_bot.llm.model import Model
from ecdysis_bot.repo.history import History
from ecdysis_bot.repo.local_venue import LocalVenue
from ecdysis_bot.repo.repository import Repository
from ecdysis_bot.report import markdown
from ecdysis_bot.secrets import Secrets

if TYPE_CHECKING:
    from ecdysis_bot.collector.function import EvalFunction
    from ecdysis_bot.collector.protocol import Collector
    from ecdysis_bot.editor.function import EditorFunction
    from ecdysis_bot.editor.protocol import Editor
    from ecdysis_bot.github.connection import Connection
    from ecdysis_bot.parts import Parts
    from ecdysis_bot.process.shell import Shell
    from ecdysis_bot.repo.linked_files import LinkedFiles
    from ecdysis_bot.trials.bench import Bench
    from ecdysis_bot.trials.scorer import Scorer
    from ecdysis_bot.venue import Venue


class Wiring:
    def __init__(
        self,
        path: str | Path = ".",
        base: str | None = None,
        github: bool = False,
        collector: "EvalFunction | None" = None,
        editor: "EditorFunction | None" = None,
        scorer: "Scorer | None" = None,
        max_rollouts: int | None = None,
    ) -> None:
        self.repository = Repository(path)
        self.history = History(self.repository, markdown.review)
        self._base, self._github, self._max_rollouts = base, github, max_rollouts
        self._own_collector, self._own_editor, self._scorer = collector, editor, scorer
        self._resources = ExitStack()
        self.secrets = Secrets.gather(None, self._folder)
        """Reading the config adds the ones that it names."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._resources.close()

    @cached_property
    def base_commit(self) -> str:
        if self._github:
            return self.venue.head()
        if self._base:
            return self.repository.find(f"refs/heads/{self._base}") or self.repository.resolve(self._base)
        if head := self.repository.find("HEAD"):
            return head
        raise self.repository.missing_config("this repository, which has no commits")

    @cached_property
    def config(self) -> Config:
        config = self.repository.config(self._config_commit())
        self.secrets.update(Secrets.gather(config, self._folder, self.repository.root))
        return config

    @cached_property
    def budget(self) -> Budget:
        limits = self.config.budget
        return Budget(limits if self._max_rollouts is None else limits.replace(rollouts=self._max_rollouts))

    @cached_property
    def model(self) -> Model:
        return Model(self.config.model, self.secrets, self.budget, self._resources)

    @cached_property
    def connection(self) -> "Connection":
        from ecdysis_bot.github.connection import connect

        return connect(self.repository, self.secrets)

    @cached_property
    def venue(self) -> "Venue":
        if not self._github:
            return LocalVenue(self.repository, self.history, self._base)

        from ecdysis_bot.github.venue import GitHubVenue

        return GitHubVenue(self.connection, self.repository, self.history, self.repository.config, self._base)

    @cached_property
    def shell(self) -> "Shell":
        from ecdysis_bot.process.shell import Shell

        return Shell(self.repository.root, self.repository.common_dir, self.secrets, self.config.collector.confine)

    @cached_property
    def links(self) -> "LinkedFiles":
        from ecdysis_bot.repo.linked_files import LinkedFiles

        config, in_jobs = self.config, self._on_actions and not self._own_collector
        config = config.replace(collector=config.collector.replace(link=())) if in_jobs else config
        links = LinkedFiles(
            self.repository, config, self.secrets, lambda: not self._own_collector and self.shell.confined
        )
        return self._resources.enter_context(closing(links))

    @cached_property
    def collector(self) -> "Collector":
        from ecdysis_bot.collector.function import FunctionCollector
        from ecdysis_bot.collector.local import LocalCollector

        repository, config, enter = self.repository, self.config, self._resources.enter_context
        if self._own_collector:
            return enter(
                FunctionCollector(repository, config, self._own_collector, self.secrets, self.budget, self.links)
            )
        if self._dispatched:
            return self._dispatched[0]
        return enter(
            LocalCollector(repository, config, self.shell, self.secrets, self.budget, self.model_variables, self.links)
        )

    @cached_property
    def editor(self) -> "Editor":
        from ecdysis_bot.editor.builtin import BuiltinEditor
        from ecdysis_bot.editor.function import FunctionEditor
        from ecdysis_bot.editor.outside import OutsideEditor

        settings, state_dir = self.config.editor, self.repository.state_dir
        if self._own_editor:
            return FunctionEditor(self._own_editor, state_dir)
        if self._dispatched and self._dispatched[1]:
            return self._dispatched[1]
        if settings.command:
            return OutsideEditor(settings.command, settings.timeout, self.shell, state_dir)
        return BuiltinEditor(self.model, settings.max_steps, self.config.harness.max_growth)

    @cached_property
    def bench(self) -> "Bench":
        # Each harness and base has its own, so that finishing one's round keeps what another's has paid for.
        owner = f"{self.venue.name} {self.venue.base_branch} {self.repository.folder}"
        return self._bench(
            self.config, self.repository.state_dir / "trials" / sha256(os.fsencode(owner)).hexdigest()[:16]
        )

    @cached_property
    def parts(self) -> "Parts":
        from ecdysis_bot.parts import Parts

        return Parts(
            venue=self.venue,
            config=self.config,
            repository=self.repository,
            history=self.history,
            collector=self.collector,
            links=self.links,
            bench=self.bench,
            model=self.model,
            editor=self.editor,
            secrets=self.secrets,
            budget=self.budget,
        )

    def model_variables(self) -> Mapping[str, str]:
        """The embedded model has no fixed address, so a harness that uses it too is told where it is."""
        if self.config.model.name != EMBEDDED:
            return {}
        return {"ECDYSIS_MODEL_URL": str(self.model.base_url), "ECDYSIS_MODEL_NAME": EMBEDDED}

    def scrub(self, text: str) -> str:
        """Without the secrets, those that the config names included. Showing and undoing work with a broken config."""
        with suppress(UsageError):
            self.config  # noqa: B018
        return self.secrets.scrub(text)

    def _config_commit(self) -> str:
        return self.base_commit

    def _bench(self, config: Config, folder: Path | None) -> "Bench":
        from ecdysis_bot.collector.same_links import SameLinks
        from ecdysis_bot.trials.bench import Bench

        # A collector function is part of what is measured, though no commit holds it.
        own = f" {getattr(self._own_collector, '__qualname__', 'function')}" if self._own_collector else ""

        def fingerprint(commit: str) -> str:
            return self.repository.fingerprint(commit, config) + own + self.links.version

        return Bench(config, SameLinks(self.collector, self.links), self.budget, fingerprint, folder, self._scorer)

    @property
    def _folder(self) -> Path:
        return self.repository.root / self.repository.folder

    @property
    def _on_actions(self) -> bool:
        return self._github and os.environ.get("GITHUB_ACTIONS") == "true"

    @cached_property
    def _dispatched(self) -> "tuple[Collector, Editor | None] | None":
        """On Actions this job can write, so the harness and an outside editor run in other jobs."""
        if not self._on_actions:
            return None

        from ecdysis_bot.github.actions.runner import actions_runner

        shared = (self.connection, self.repository, self.history, self.config, self.secrets, self.budget)
        return actions_runner(*shared, self.venue.base_branch, self.base_commit)
