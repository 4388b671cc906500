"""One use of a repository: its config, its budget, its secrets, and where its rounds land."""

from contextlib import ExitStack, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from ecdysis_bot.budget import Budget
from ecdysis_bot.common.errors import UsageError
from ecdysis_bot.config import Config
from ecdysis_bot.repo.backend import Backend
from ecdysis_bot.repo.history import History
from ecdysis_bot.repo.local_backend import LocalBackend
from ecdysis_bot.repo.repository import Repository
from ecdysis_bot.report import markdown
from ecdysis_bot.secrets import Secrets

if TYPE_CHECKING:
    from ecdysis_bot.github.connection import Connection


class Invocation:
    job_scope = ""
    """Sets its Actions jobs apart from those of rounds."""

    def __init__(
        self, path: str | Path = ".", base: str | None = None, github: bool = False, max_rollouts: int | None = None
    ) -> None:
        self.repository = Repository(path)
        self.history = History(self.repository, markdown.review)
        self._base, self.github, self._max_rollouts = base, github, max_rollouts
        self._connection: Connection | None = None
        self.resources = ExitStack()
        self.secrets = Secrets.gather(None, self._folder)
        """Reading the config adds the ones that it names."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.resources.close()

    @cached_property
    def base_commit(self) -> str:
        if self.github:
            return self.backend.head()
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

    def connect(self) -> "Connection":
        """Signs in to GitHub, once."""
        from ecdysis_bot.github.connection import connect

        self._connection = self._connection or connect(self.repository, self.secrets)
        return self._connection

    @cached_property
    def backend(self) -> Backend:
        if not self.github:
            return LocalBackend(self.repository, self.history, self._base)

        from ecdysis_bot.github.backend import GitHubBackend

        return GitHubBackend(self.connect(), self.repository, self.history, self.repository.config, self._base)

    def scrub(self, text: str) -> str:
        """Without the secrets, those that the config names included. Showing and undoing work with a broken config."""
        with suppress(UsageError):
            self.config  # noqa: B018
        return self.secrets.scrub(text)

    def _config_commit(self) -> str:
        return self.base_commit

    @property
    def _folder(self) -> Path:
        return self.repository.root / self.repository.folder
