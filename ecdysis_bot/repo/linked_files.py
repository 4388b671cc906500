"""The linked files as one invocation sees them: small ones are copied once, and large ones are watched."""

import hashlib
import hmac
import os
import threading
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from secrets import token_bytes, token_hex
from typing import NamedTuple

from ecdysis_bot.common.errors import Paused
from ecdysis_bot.common.links import Links, contents
from ecdysis_bot.common.phrases import some
from ecdysis_bot.common.progress import log
from ecdysis_bot.config import Config
from ecdysis_bot.repo.link_copies import copy_aside, link_into
from ecdysis_bot.repo.link_watch import LinkWatch
from ecdysis_bot.repo.repository import Repository
from ecdysis_bot.sandbox.environment import without_github_credentials
from ecdysis_bot.sandbox.scratch import explain_full_disk, scratch_folder
from ecdysis_bot.secrets import Secrets

MOST_RENEWALS = 3
_MARK = "+"


class _Copied(NamedTuple):
    paths: list[Path]
    copies: Path
    watch: LinkWatch
    version: str


class LinkedFiles:
    def __init__(
        self, repository: Repository, config: Config, secrets: Secrets, confined: Callable[[], bool] = lambda: False
    ) -> None:
        self._repository, self._config, self._secrets, self._confined = repository, config, secrets, confined
        self._folder = repository.root / repository.folder
        self._copied: _Copied | None = None
        self._changed: list[Path] = []
        self._changed_in_calls: set[Path] = set()
        self._renewals = 0
        self._lock, self._cleanup = threading.Lock(), ExitStack()

    def close(self) -> None:
        self._cleanup.close()
        self._copied, self._changed = None, []

    @property
    def version(self) -> str:
        """What a fingerprint ends with. Empty without links."""
        return self._current().version if self._config.collector.link else ""

    def are_those_of(self, fingerprint: str) -> bool:
        return "".join(fingerprint.partition(_MARK)[1:]) == self.version

    def bring_into(self, checkout: Path) -> None:
        if self._config.collector.link:
            copied = self._current()
            link_into(checkout, self._repository.root, copied.copies, copied.paths)

    def with_github_credentials(self) -> list[Path]:
        """The originals that a command must not see."""
        files = {self._folder / ".env", *contents(*self._paths())}
        return [path for path in files if without_github_credentials(path) is not None]

    def require_unchanged(self, *, after_call: bool) -> None:
        if self._config.collector.link:
            self._changed += self._current().watch.check(self._changed_in_calls if after_call else None)
        if self._changed:
            names = some([os.path.relpath(path, self._folder) for path in self._changed])
            raise Paused(
                f"The linked {names} kept changing while the eval ran, so both sides have to be measured again. "
                "Leave it alone during a round, or take it out of `link`."
            )

    def renew(self) -> bool:
        """Copy the links again if they have changed. False once that has happened too often."""
        if not self._changed or self._renewals == MOST_RENEWALS:
            return False
        log.info("A linked file changed, so both sides are measured again.")
        self._renewals += 1
        self.close()
        return True

    def _paths(self) -> list[Path]:
        return Links(self._config.collector.link).paths(self._repository.root, self._folder)

    def _current(self) -> _Copied:
        with self._lock, explain_full_disk():
            self._copied = self._copied or self._copy()
            return self._copied

    def _copy(self) -> _Copied:
        root, state_dir, paths = self._repository.root, self._repository.state_dir, self._paths()
        copies = self._cleanup.enter_context(scratch_folder(state_dir)) / "links"
        large = [each for path in paths for each in copy_aside(path, copies / path.relative_to(root))]
        watch = LinkWatch(large, state_dir / "links.json", self._eval_may_write)
        watch.check()
        # They may have been edited since the config was read.
        self._secrets.update(Secrets.gather(self._config, copies / self._repository.folder, copies))
        # The version is published. Without this clone's key, no guess at a file's content can be tested against it.
        digest = hmac.new(_key(state_dir / "links.key"), ascii(watch.versions()).encode(), "sha256")
        for path in sorted(copies.rglob("*")):
            if path.is_file() and not path.is_symlink() and "__pycache__" not in path.parts:
                content = hashlib.sha256(path.read_bytes()).digest()
                digest.update(os.fsencode(path.relative_to(copies)) + b"\0" + content)
        return _Copied(paths, copies, watch, _MARK + digest.hexdigest()[:16])

    def _eval_may_write(self, link: Path) -> bool:
        """Confinement makes the work tree read-only, but not what a symlink leads to."""
        root = self._repository.root
        return not self._confined() or any(
            not Path(os.path.realpath(path)).is_relative_to(root) for path in contents(link)
        )


def _key(file: Path) -> bytes:
    if not file.exists():
        draft = file.with_suffix(f".{token_hex(4)}")
        draft.write_bytes(token_bytes(32))
        draft.replace(file)
    return file.read_bytes()
