import json
import math
from contextlib import contextmanager

import pytest

from ecdysis_bot import Project
from ecdysis_bot.api.job import Job
from ecdysis_bot.config import parse_config
from ecdysis_bot.github.actions import jobs
from ecdysis_bot.github.actions.messages import read_assignment
from ecdysis_bot.github.workflows.generate import workflow_files
from tests.actions.service import ActionsService

SOURCE = f"https://example.invalid/ecdysis-bot@{'0' * 40}"


class Hosted:
    """The test harness on the forge, with its workflows. Jobs run in this process, as soon as they are dispatched."""

    def __init__(self, harness, forge, folder):
        self.harness, self.forge = harness, forge
        self.service = ActionsService(forge, folder, self.work)
        self.runs = self.service.runs
        self.holders = {}
        """By run, the refs on origin that held its commit."""

    def publish(self, **sections):
        self.harness.configure(**sections)
        config = parse_config(self.harness.read("ecdysis.toml").encode())
        self.harness.commit(workflow_files(config, "", SOURCE))
        self.forge.host(self.harness.path)

    def assignment(self, run, name=None):
        return read_assignment(json.dumps({"inputs": run.inputs}).encode(), name or run.shards[0])

    def work(self, run, shards=None, over=True, folder=None):
        for name in run.shards if shards is None else shards:
            with Job(folder or self.harness.path, run.inputs["base"]) as job:
                run.upload(name, job.carry_out(self.assignment(run, name)))
        if over:
            run.over.set()

    def work_on_a_new_runner(self, run):
        """It has only what it can check out from origin."""
        commit = run.inputs["commit"]
        self.holders[run.id] = self.forge.git("for-each-ref", "--format=%(refname)", "--contains", commit).split()
        clone = self.forge.clone("--depth=1")
        self.forge.git("fetch", "--depth=1", "origin", commit, run.inputs["base"], cwd=clone)
        self.work(run, folder=clone)

    def first(self, *behaviours):
        """The next runs do these instead of their work."""
        left = list(behaviours)
        self.service.execute = lambda run: (left.pop(0) if left else self.work)(run)

    @contextmanager
    def short_of_time(self):
        """The job's time runs out as soon as the bot has to wait for a run."""
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(jobs, "sleep", lambda _: patch.setattr(jobs, "monotonic", lambda: math.inf))
            yield

    def asked(self):
        """For each run, how many tasks each of its jobs was given."""
        orders = ([self.assignment(run, name).order for name in run.shards] for run in self.runs)
        return [[len(order.tasks) if order.tasks else "all" for order in each] for each in orders]

    def project(self):
        return self.harness.project(github=True)

    def fresh_project(self):
        """As on a new runner, which has only what was pushed."""
        return Project(self.forge.clone(), github=True)


@pytest.fixture
def hosted(harness, forge, tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setattr(jobs, "PAUSES", (0.01,))
    return Hosted(harness, forge, tmp_path / "artifacts")
