"""The dispatched job's side: carry out one order with the local collector or editor, and leave a result."""

from functools import cached_property

from ecdysis_bot.api.build import Runners, build_runners
from ecdysis_bot.api.invocation import Invocation
from ecdysis_bot.common.errors import EcdysisError
from ecdysis_bot.common.progress import log
from ecdysis_bot.editor.editable import Editable
from ecdysis_bot.editor.protocol import EditJob, NoEdit
from ecdysis_bot.evaluation.collectors.protocol import Call
from ecdysis_bot.github.actions.clock import job_seconds
from ecdysis_bot.github.actions.messages import LARGEST_RESULT, Assignment, JobOrder, Result


class Job(Invocation):
    """Its base is the commit that the coordinator read the config from."""

    @cached_property
    def _runners(self) -> Runners:
        """`link` is for local rounds only, and a command has to end in time for its results to be uploaded."""
        config, seconds = self.config, job_seconds()
        collector = config.collector.replace(link=(), timeout=min(config.collector.timeout, seconds))
        editor = config.editor.replace(timeout=min(config.editor.timeout, seconds))
        return build_runners(self, config.replace(collector=collector, editor=editor))

    def carry_out(self, assignment: Assignment) -> bytes:
        """The artifact's content."""
        work = self._edit if assignment.kind == "edit" else self._evaluate
        try:
            result = work(assignment.commit, assignment.order)
        except NoEdit as why:
            result = Result(problem=str(why))
        except EcdysisError as error:
            result = Result(error=str(error))
        result = self.secrets.scrub_model(result)
        if trouble := result.error or result.problem:
            log.warning("%s", trouble)
        if len(content := result.to_bytes()) <= LARGEST_RESULT:
            return content
        too_large = f"A job's results are over {LARGEST_RESULT // 10**6} MB. Raise `jobs`, or write shorter traces."
        return Result(error=too_large).to_bytes()

    def _evaluate(self, commit: str, order: JobOrder) -> Result:
        if order.check:
            return Result(problem=self._runners.check(commit))
        [collected] = self._runners.collector.collect([Call(commit=commit, tasks=order.tasks, seed=order.seed)])
        return Result(**{name: value for name, value in collected if name != "call"})

    def _edit(self, commit: str, order: JobOrder) -> Result:
        editable = Editable.at(self.repository, commit, self.config)
        # The guards need the round's evidence, so they run in the coordinator.
        changes = self._runners.editor.edit(
            EditJob(commit, lambda _: order.brief, editable.files, editable, lambda _: [])
        )
        if any(file and self.secrets.found_in(file.content) for file in changes.values()):
            raise NoEdit("The editor's change held the value of a secret, so it was not kept.")
        return Result(changes=dict(changes))
