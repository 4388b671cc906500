"""The remote `origin`. Every push is a compare-and-swap, and no fetch moves one of the user's branches."""

import base64
import os
import re
import time
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from ecdysis_bot.common.errors import EcdysisError, UsageError
from ecdysis_bot.repo.lfs import POINTER_BYTES, pointer_in
from ecdysis_bot.repo.repository import GitError, Repository

PAUSES = (0.5, 2, 5)
"""Seconds before each new try after a network failure."""

_PASSING = re.compile(
    r"error: 5\d\d|HTTP 5\d\d|Internal Server Error|hung up|early EOF|timed out|Connection reset|Empty reply"
    r"|Could not resolve|connect to|cannot lock ref|commit_refs|due to timeout",
    re.IGNORECASE,
)


class Swap(NamedTuple):
    """None is a ref that does not exist."""

    old: str | None
    new: str | None


class Moved(EcdysisError):
    """A ref was not where the push expected it, so nothing was pushed."""

    def __init__(self, tips: Mapping[str, str | None]) -> None:
        super().__init__(f"{', '.join(tips)} kept changing on origin. Try again.")
        self.tips = tips


class Login(NamedTuple):
    url: str
    """The only address that gets the token."""
    token: Callable[[], str]


def origin_urls(repository: Repository) -> tuple[str, str]:
    """The address that git uses, and the one that is written in its config: `insteadOf` can set them apart."""
    try:
        return repository.git("remote", "get-url", "origin"), repository.git("config", "remote.origin.url")
    except GitError:
        raise UsageError("This repository has no remote `origin`. Add it with `git remote add origin URL`.") from None


class Remote:
    def __init__(self, repository: Repository, login: Login | None, explain: Callable[[GitError], Exception]) -> None:
        self._repository, self._login, self._explain = repository, login, explain
        self._on_origin: set[str] = set()
        repository.lfs.login = self._environment

    def tips(self, *patterns: str) -> dict[str, str]:
        """Full ref names, or patterns with `*`."""
        rows = self._read("ls-remote", "--refs", "origin", *patterns).splitlines()
        return {ref: commit for commit, ref in (row.split("\t") for row in rows)}

    def fetch(self, *refs: str) -> dict[str, str]:
        """The tips of those refs that exist, with their commits and all ancestors in this clone."""
        tips = self.tips(*refs)
        self.download(tips)
        return tips

    def download(self, tips: Mapping[str, str]) -> None:
        # Ancestry and reverts cannot be read from a shallow clone, which is what Actions checks out.
        shallow = (self._repository.common_dir / "shallow").exists()
        wanted = [commit for commit in tips.values() if shallow or not self._has(commit)]
        if wanted:
            flags = ["--quiet", "--no-tags", "--no-prune", "--no-write-fetch-head", "--no-recurse-submodules"]
            self._read("fetch", *flags, *["--unshallow"] * shallow, "origin", *wanted)
        self._on_origin.update(tips.values())

    def push(self, swaps: Mapping[str, Swap]) -> None:
        """All or nothing. Raises `Moved` if a ref is not at its `old`."""
        flags = ["--quiet", "--atomic", "--no-verify", "--no-follow-tags", "--no-signed", "--recurse-submodules=no"]
        leases = [f"--force-with-lease={ref}:{swap.old or ''}" for ref, swap in swaps.items()]
        specs = [f"{swap.new or ''}:{ref}" for ref, swap in swaps.items()]
        self.push_lfs_objects([swap.new for ref, swap in swaps.items() if swap.new and ref.startswith("refs/heads/")])
        for pause in (*PAUSES, None):
            try:
                self._git("push", *flags, *leases, "origin", *specs)
                return
            except GitError as error:
                # Servers word a lost race in many ways, and a push can succeed while its answer is lost.
                tips = self.tips(*swaps)
                if all(tips.get(ref) == swap.new for ref, swap in swaps.items()):
                    return
                if moved := {ref: tips.get(ref) for ref, swap in swaps.items() if tips.get(ref) not in swap}:
                    raise Moved(moved) from None
                self._pause_or_raise(error, pause)

    def push_lfs_objects(self, commits: Sequence[str]) -> None:
        """Git LFS does this in a pre-push hook, and the bot runs no hooks."""
        repository = self._repository
        if not commits or not repository.lfs.objects.is_dir():
            return
        flags = ["--objects", "--no-object-names", f"--filter=blob:limit={POINTER_BYTES}"]
        names = repository.git("rev-list", *flags, *commits, "--not", *self._on_origin).split()
        pointers = filter(None, map(pointer_in, repository.read_objects(names)))
        if oids := {pointer.oid for pointer in pointers if repository.lfs.stored(pointer)}:
            self._read("lfs", "push", "--object-id", "origin", *oids)
        self._on_origin.update(commits)

    def _has(self, commit: str) -> bool:
        """With all that it refers to: a killed fetch can leave a commit without its files."""
        try:
            self._repository.git("rev-list", "--quiet", "--objects", commit, "--not", "--all")
        except GitError:
            return False
        return True

    def _read(self, *args: str) -> str:
        pauses = iter(PAUSES)
        while True:
            try:
                return self._git(*args)
            except GitError as error:
                self._pause_or_raise(error, next(pauses, None))

    def _pause_or_raise(self, error: GitError, pause: float | None) -> None:
        if pause is None or not _PASSING.search(error.stderr):
            raise self._explain(error) from None
        time.sleep(pause)

    def _git(self, *args: str) -> str:
        return self._repository.git(*args, env=self._environment())

    def _environment(self) -> dict[str, str]:
        settings = [("remote.origin.mirror", "false"), ("http.lowSpeedLimit", "1"), ("http.lowSpeedTime", "300")]
        if self._login:
            key = f"http.{self._login.url}.extraHeader"
            basic = base64.b64encode(f"x-access-token:{self._login.token()}".encode()).decode()
            # The empty value drops a header that actions/checkout left; GitHub refuses two.
            settings += [(key, ""), (key, f"Authorization: Basic {basic}")]
        # In the environment, the token is in no process list and no file.
        inherited = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
        env = {"GIT_CONFIG_COUNT": str(inherited + len(settings))}
        for index, (key, value) in enumerate(settings, inherited):
            env |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
        return env
