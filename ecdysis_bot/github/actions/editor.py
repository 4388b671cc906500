"""The outside editor, run in a dispatched job. Its changes come back as data, and the guards judge them here."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from ecdysis_bot.common.files import Changes
from ecdysis_bot.editor.outside import BRIEF_CHARACTERS
from ecdysis_bot.editor.protocol import EditJob, NoEdit
from ecdysis_bot.github.actions.jobs import Jobs
from ecdysis_bot.github.actions.messages import JobOrder, fit_one_dispatch
from ecdysis_bot.repo.repository import Repository
from ecdysis_bot.secrets import Secrets

_NO_DRAFT = "The earlier attempt that is mentioned below was taken out of the files again. Make the change anew.\n\n"


class ActionsEditor:
    def __init__(
        self, jobs: Jobs, secrets: Secrets, repository: Repository, push: Callable[[Iterable[str]], dict[str, str]]
    ) -> None:
        self._jobs, self._secrets, self._repository, self._push = jobs, secrets, repository, push

    def edit(self, job: EditJob) -> Changes:
        if job.draft and job.objections(job.draft):  # A draft travels through git, and this one must not be pushed.
            return self.edit(replace(job, draft={}, brief=lambda characters: _NO_DRAFT + job.brief(characters)))
        start = self._repository.commit(job.base, job.draft, "An earlier attempt") if job.draft else job.base
        start = self._push([start])[start]
        [(order, result)] = self._jobs.run("edit", {start: [self._order(job, BRIEF_CHARACTERS)]})
        self._jobs.use_up([order])
        if not result.changes:
            raise NoEdit(self._secrets.scrub(result.problem) or "The editor changed nothing.")
        return {path: file for path, file in {**job.draft, **result.changes}.items() if file != job.files.get(path)}

    def _order(self, job: EditJob, characters: int) -> JobOrder:
        """The brief quotes traces, so it travels in the dispatch and not through git."""
        brief = self._secrets.scrub(job.brief(characters))
        order = JobOrder(name=self._jobs.name(brief), brief=brief)
        return order if fit_one_dispatch([order]) or characters < 1000 else self._order(job, characters * 3 // 4)
