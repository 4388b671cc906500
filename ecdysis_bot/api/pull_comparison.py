"""Answering `/ecdysis compare` from an Actions job. This job can write, so the code runs in dispatched ones."""

import os
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from ecdysis_bot.api.project import Project
from ecdysis_bot.common.errors import EcdysisError, Paused, UsageError
from ecdysis_bot.editor.editable import Editable
from ecdysis_bot.github.actions.job_commits import JobCommits
from ecdysis_bot.github.compare_command import CompareCommand, Declined
from ecdysis_bot.record.fix import OUTPUT
from ecdysis_bot.report import markdown
from ecdysis_bot.report.text import inert


class PullComparison(Project):
    def __init__(self, path: str | Path, number: int, comment_id: int) -> None:
        if os.environ.get("GITHUB_ACTIONS") != "true":
            raise UsageError("Only the workflows answer `/ecdysis compare`. Here, run `ecdysis-bot compare`.")
        super().__init__(path, github=True)
        # Each harness of a repository gives its own answer.
        self.job_scope = f"compare-{comment_id}-{sha256(os.fsencode(self.repository.folder)).hexdigest()[:8]}"
        self._command = CompareCommand(self.connect(), self.repository, number, comment_id, self.job_scope)

    def answer(self) -> bool:
        """False if the comment asks for nothing. An error is answered, and then raised."""
        if not (comment := self._command.unanswered()):
            return False
        try:
            self._say(self._verdict(self._command.commit(comment, self.backend.base_branch)))
        except Declined as reason:
            self._say(f"**Nothing was run.** {reason}")
        except BaseException as error:
            with suppress(EcdysisError):
                self._say(f"**No verdict.** {self._cause(error)}\n\nThe Actions tab has the log. Comment to try again.")
            raise
        return True

    def _verdict(self, commit: str) -> str:
        repository, base = self.repository, self.base_commit
        candidate = self._on_base(commit)
        if repository.same_inputs(base, candidate, self.config):
            raise Declined(f"{commit} changes nothing in `inputs`, so it scores as the base does.")
        self._say(f"Comparing {commit} with the base. The verdict will appear here.")  # So it is never run twice.
        try:
            verdict = self.compare(candidate, check=True)
        finally:
            with suppress(EcdysisError):
                JobCommits(self.connect().remote, repository, self.backend.base_branch, self.job_scope).delete_ref()
        may_edit = Editable.at(repository, base, self.config)
        others = [path for path in repository.changes(base, candidate) if not may_edit(path)]
        return markdown.comparison(self.secrets.scrub_model(verdict), base, commit, others, self.budget.spent)

    def _on_base(self, commit: str) -> str:
        """A branch that is behind would be blamed for lacking what the base has gained since."""
        repository, base = self.repository, self.base_commit
        if repository.is_ancestor(base, commit):
            return commit
        if not (tree := repository.transplant(repository.git("merge-base", base, commit), commit, base)):
            raise Declined(f"{commit} conflicts with the base. Update the branch and comment again.")
        return repository.commit_tree(tree, [base, commit], "Merge for a comparison")

    def _cause(self, error: BaseException) -> str:
        if isinstance(error, Paused):
            return "The comparison outlasted its job. Raise `jobs` under `[collector]`."
        if isinstance(error, EcdysisError):
            return inert(OUTPUT.split(self.scrub(str(error)))[0], 1500)
        return "The comparison was stopped."

    def _say(self, text: str) -> None:
        folder = self.repository.folder
        self._command.answer(f"{text.rstrip()}\n\nHarness: {inert(folder)}" if folder else text)
