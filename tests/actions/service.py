"""The part of GitHub's API that Gitea lacks: dispatches, runs, artifacts and raw files. A test says what a run does."""

import json
import re
import threading
import zipfile
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

import yaml

from tests.support.forge.messages import NOT_FOUND, Reply


@dataclass
class Run:
    id: int
    workflow: str
    title: str
    inputs: dict
    artifacts: Path
    branch: str = "main"
    event: str = "workflow_dispatch"
    cancelled: bool = False
    at: datetime = field(default_factory=lambda: datetime.now(UTC))
    uploaded: list = field(default_factory=list)
    over: threading.Event = field(default_factory=threading.Event)

    @property
    def shards(self):
        return json.loads(self.inputs["shards"])

    def upload(self, name, content):
        self.uploaded.append(content)
        with zipfile.ZipFile(self.artifacts / f"{name}.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("result.json", content)


class ActionsService:
    def __init__(self, forge, folder, execute):
        """`execute(run)` does the run's work, and sets `run.over` then or later."""
        self.forge, self.folder, self.execute = forge, folder, execute
        self.runs, self.patience, self._files = [], 0, []
        self.url = f"{forge.proxy.url}/repos/{forge.name}/actions"
        for method, pattern, handler in [
            ("POST", r"/actions/workflows/([^/]+)/dispatches", self._dispatch),
            ("GET", r"/actions/workflows/([^/]+)/runs", self._list_runs),
            ("GET", r"/actions/runs/(\d+)", self._get_run),
            ("POST", r"/actions/runs/(\d+)/cancel", self._cancel),
            ("GET", r"/actions/runs/(\d+)/artifacts", self._list_artifacts),
            ("GET", r"/actions/artifacts/(\d+)/zip", self._redirect),
            ("DELETE", r"/actions/artifacts/(\d+)", self._delete),
            ("GET", r"/contents/(.+)", self._raw_file),
            ("GET", r"/storage/(\d+)", self._download),
        ]:
            forge.proxy.route(method, pattern, handler)

    def workflow(self, name, branch="main"):
        path = f".github/workflows/{name}"
        if self.forge.git("ls-tree", branch, path):
            return yaml.load(self.forge.git("show", f"{branch}:{path}"), yaml.BaseLoader)
        return None

    def stored(self):
        return list(self.folder.glob("*/*.zip"))

    def _dispatch(self, request, match):
        branch, inputs = request.body["ref"], request.body["inputs"]
        if not (workflow := self.workflow(match[1], branch)):
            return NOT_FOUND
        declared = workflow["on"]["workflow_dispatch"]["inputs"]
        required = {name for name, about in declared.items() if about.get("required") == "true"}
        if not required <= inputs.keys() <= declared.keys():
            return Reply(422, {"message": "Unexpected inputs provided"})
        if len(json.dumps(inputs)) > 65_535:
            return Reply(422, {"message": "inputs are too large."})
        title = re.sub(r"\$\{\{ inputs\.(\w+) }}", lambda name: inputs[name[1]], workflow.get("run-name", ""))
        run = Run(len(self.runs), match[1], title, inputs, self.folder / str(len(self.runs)), branch)
        run.artifacts.mkdir(parents=True)
        self.runs.append(run)
        self.execute(run)
        if not request.body.get("return_run_details"):
            return Reply(204)
        about = self._describe(run)
        return Reply(200, {"workflow_run_id": run.id, "run_url": about["url"], "html_url": about["html_url"]})

    def _describe(self, run):
        return {
            "id": run.id,
            "url": f"{self.url}/runs/{run.id}",
            "html_url": f"{self.forge.gitea.url}/{self.forge.name}/actions/runs/{run.id}",
            "cancel_url": f"{self.url}/runs/{run.id}/cancel",
            "artifacts_url": f"{self.url}/runs/{run.id}/artifacts",
            "display_title": run.title,
            "status": "completed" if run.over.is_set() else "in_progress",
        }

    def _list_runs(self, request, match):
        if not self.workflow(match[1]):
            return NOT_FOUND
        query = request.query
        found = [
            self._describe(run)
            for run in reversed(self.runs)
            if (run.workflow, run.branch, run.event) == (match[1], query["branch"], query["event"])
            and run.at >= datetime.fromisoformat(query["created"].removeprefix(">="))
        ]
        return Reply(200, {"total_count": len(found), "workflow_runs": found})

    def _get_run(self, _, match):
        run = self.runs[int(match[1])]
        run.over.wait(self.patience)  # spares a test the bot's pause between two looks
        return Reply(200, self._describe(run))

    def _cancel(self, _, match):
        run = self.runs[int(match[1])]
        run.cancelled = True
        run.over.set()
        return Reply(202, {})

    def _list_artifacts(self, _, match):
        paths = sorted(self.runs[int(match[1])].artifacts.glob("*.zip"), key=lambda path: path.stat().st_mtime_ns)
        self._files += [path for path in paths if path not in self._files]
        found = [
            {
                "id": (number := self._files.index(path)),
                "name": path.stem,
                "url": f"{self.url}/artifacts/{number}",
                "archive_download_url": f"{self.url}/artifacts/{number}/zip",
                "expired": False,
                "created_at": f"{datetime.fromtimestamp(path.stat().st_mtime, UTC):%Y-%m-%dT%H:%M:%SZ}",
            }
            for path in paths
        ]
        return Reply(200, {"total_count": len(found), "artifacts": found})

    def _redirect(self, _, match):
        return Reply(302, headers={"Location": f"http://127.0.0.1:{self.forge.proxy.server_port}/storage/{match[1]}"})

    def _download(self, request, match):
        if request.token:
            self.forge.proxy.violations.append("the token went to the storage host")
        return Reply(200, self._files[int(match[1])].read_bytes())

    def _raw_file(self, request, match):
        return Reply(200, self.forge.git("show", f"{request.query['ref']}:{match[1]}").encode())

    def _delete(self, _, match):
        self._files[int(match[1])].unlink()
        return Reply(204)
