"""`[harness] check`: the user's own tests, which a candidate must pass if the base does."""

from collections.abc import Callable
from threading import Lock

from ecdysis_bot.common.progress import log
from ecdysis_bot.repo.repository import Repository


class Check:
    def __init__(self, repository: Repository, run: Callable[[str], str] | None) -> None:
        """`run` gives the end of the command's output on a commit, or "" if it passes. None if there is no command."""
        self._repository, self._run = repository, run
        self._by_tree: dict[str, str] = {}
        self.lock = Lock()
        """Editors work side by side, and only one at a time may use the collector."""

    def failure(self, base: str, commit: str) -> str:
        """The base is checked only when a candidate fails."""
        if (output := self._output(commit)) and self._output(base):
            log.warning("`check` fails on the base too, so it stops no candidate. %s", self._output(base))
            return ""
        return output

    def _output(self, commit: str) -> str:
        if not self._run:
            return ""
        tree = self._repository.git("rev-parse", f"{commit}^{{tree}}")
        with self.lock:
            if tree not in self._by_tree:
                self._by_tree[tree] = self._run(commit)
            return self._by_tree[tree]
