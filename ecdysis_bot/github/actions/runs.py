"""The job workflow's runs and artifacts, through GitHub's API."""

import json
from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import TypeVar

import requests
from github import GithubException
from github.Artifact import Artifact
from github.WorkflowRun import WorkflowRun

from ecdysis_bot.common.errors import EcdysisError
from ecdysis_bot.github.actions.messages import LARGEST_RESULT, JobOrder, Kind, Result, pack, read_result
from ecdysis_bot.github.connection import Connection
from ecdysis_bot.github.refusals import Refused
from ecdysis_bot.record.round import now

T = TypeVar("T")

FRESH = timedelta(days=1)
"""Older results are measured again, because hosted models drift."""


def title(kind: Kind, commit: str, ticket: str = "") -> str:
    """The workflow's `run-name`. GitHub fills it in from the inputs, so a job cannot change what it says."""
    return f"ecdysis {kind} {commit} {ticket}"


class Runs:
    def __init__(self, connection: Connection, workflow: str, branch: str, base: str, jobs: int) -> None:
        self._connection, self._name, self._branch = connection, workflow, branch
        self._workflow = connection.repo.get_workflow(workflow)
        self._inputs = {"base": base, "jobs": str(jobs)}
        self._names_runs = True
        self._ids: dict[str, int] = {}

    def dispatch(self, kind: Kind, commit: str, ticket: str, orders: Sequence[JobOrder]) -> None:
        """On the base branch, so the workflow file is never the candidate's."""
        names = json.dumps([order.name for order in orders])
        inputs = {
            **self._inputs,
            "kind": kind,
            "commit": commit,
            "ticket": ticket,
            "shards": names,
            "orders": pack(orders),
        }
        wanted = title(kind, commit, ticket)
        answer = self._call_workflow(lambda: self._dispatch(inputs), already=lambda: self.find(wanted))
        if isinstance(answer, WorkflowRun):
            self._ids[wanted] = answer.id

    def find(self, wanted: str) -> WorkflowRun | None:
        """A run takes a moment to appear, and a list can lag far longer, so its id is used where there is one."""
        if wanted in self._ids:
            run = self._connection.repo.get_workflow_run(self._ids[wanted])
            return self._unless_gone("find a job", run.complete)
        return next((run for run in self.recent(timedelta(hours=1)) if run.display_title == wanted), None)

    def recent(self, age: timedelta) -> list[WorkflowRun]:
        """Only runs of the base's own workflow file: a pull request could give its run any title."""
        since = f">={now() - age:%Y-%m-%dT%H:%M:%SZ}"
        return self._call_workflow(
            lambda: list(self._workflow.get_runs(branch=self._branch, event="workflow_dispatch", created=since))
        )

    def is_over(self, run: WorkflowRun) -> bool:
        """A run that someone deleted is over."""
        if run.status == "completed":
            return True
        return self._unless_gone("follow a job", run.update) is None or run.status == "completed"

    def artifacts(self, run: WorkflowRun) -> list[Artifact]:
        found = self._unless_gone("list a job's artifacts", lambda: list(run.get_artifacts())) or []
        return [artifact for artifact in found if not artifact.expired and now() - artifact.created_at < FRESH]

    def read(self, artifact: Artifact) -> Result | None:
        archive = self._unless_gone("download a job's results", lambda: _download(artifact))
        return read_result(archive) if archive else None

    def delete(self, artifact: Artifact) -> None:
        # PyGithub's own `delete` hides a refusal.
        self._unless_gone("delete an artifact", lambda: artifact.requester.requestJsonAndCheck("DELETE", artifact.url))

    def cancel(self, run: WorkflowRun) -> None:
        self._connection.optional(run.cancel)

    def _dispatch(self, inputs: dict[str, str]) -> WorkflowRun | bool:
        if self._names_runs:
            try:
                return self._workflow.create_dispatch(self._branch, inputs, throw=True, return_run_details=True)
            except GithubException as error:
                if error.status != 422 or "return_run_details" not in str(error.data):
                    raise
                self._names_runs = False  # Enterprise Server may not know the parameter.
        return self._workflow.create_dispatch(self._branch, inputs, throw=True)

    def _call_workflow(self, request: Callable[[], T], already: Callable[[], T | None] | None = None) -> T:
        try:
            return self._connection.call(f"run {self._name}", "actions: write", request, already)
        except Refused as error:
            if error.status not in (404, 422):
                raise
            raise EcdysisError(
                f'GitHub cannot run .github/workflows/{self._name} on {self._branch} ({error.status} "{error.said}"). '
                "Run `ecdysis-bot init --github`, push the workflows there and to the default branch, and check on "
                "the Actions tab that this one is not disabled."
            ) from None

    def _unless_gone(self, doing: str, request: Callable[[], T]) -> T | None:
        try:
            return self._connection.call(doing, "actions: write", request)
        except Refused as error:
            if error.status in (404, 410):
                return None
            raise


def _download(artifact: Artifact) -> bytes | None:
    """GitHub redirects to a signed address on another host, which gets no token. None if it is too large."""
    headers, _ = artifact.requester.requestJsonAndCheck("GET", artifact.archive_download_url)
    archive = bytearray()
    with requests.get(headers["location"], stream=True, timeout=60) as response:
        response.raise_for_status()
        for chunk in response.iter_content(1 << 20):
            archive += chunk
            if len(archive) > LARGEST_RESULT:
                return None
    return bytes(archive)
