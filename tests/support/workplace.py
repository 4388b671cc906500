"""A repository whose collector is any shell command."""

import os
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from ecdysis_bot.budget import Budget
from ecdysis_bot.config import BudgetConfig, Config
from ecdysis_bot.evaluation.collectors.local import LocalCollector
from ecdysis_bot.evaluation.collectors.protocol import Call
from ecdysis_bot.repo.repository import Repository
from ecdysis_bot.sandbox.shell import Shell
from ecdysis_bot.secrets import Secrets

PASS = """echo '{"task_id": "t", "reward": 1}' >> "$ECDYSIS_OUTPUT/results.jsonl\""""


def reporting(command):
    """A collector whose one trajectory has the command's output, on one line, as its `output`."""
    return (
        f'said=$({{ {command}\n}} 2>&1 | tr -d \'"\\\\\' | tr "\\n\\t\\r" " _%"); '
        """printf '{"task_id": "t", "reward": 1, "output": "%s"}' "${said% }" > "$ECDYSIS_OUTPUT/results.jsonl\""""
    )


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def running(word):
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            found += [process] * (word in process.cmdline())
    return found


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


class Workplace:
    def __init__(self, path: Path, confine=True):
        self.path, self.confine = path, confine
        self.budget = Budget(BudgetConfig())

    @classmethod
    def create(cls, path, files, *init_options):
        path.mkdir()
        place = cls(path)
        place.git("init", "--quiet", *init_options)
        place.commit(files)
        return place

    def git(self, *args):
        settings = ["-c", "user.name=Test", "-c", "user.email=test@example.test", "-c", "protocol.file.allow=always"]
        env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        done = subprocess.run(
            ["git", *settings, *map(str, args)], cwd=self.path, env=env, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def commit(self, files):
        write(self.path, files)
        self.git("add", "--", *files)
        self.git("commit", "--quiet", "--allow-empty", "-m", "Change")
        return self.git("rev-parse", "HEAD")

    def config(self, command, **settings):
        collector = {"command": command, "timeout": 60, **settings}
        return Config(harness={"editable": ["agent/**"]}, collector=collector, model={"name": "unused"})

    def shell(self, secrets=None):
        repository = Repository(self.path)
        return Shell(repository.root, repository.common_dir, secrets or Secrets(), self.confine)

    @contextmanager
    def collector(self, command, **settings):
        config = self.config(command, **settings)
        secrets = Secrets.gather(config, self.path)
        with LocalCollector(Repository(self.path), config, self.shell(secrets), secrets, self.budget) as collector:
            yield collector

    def call(self, ref="HEAD", tasks=None, seed=1):
        return Call(commit=self.git("rev-parse", ref), tasks=tasks, seed=seed)

    def collect(self, command, **settings):
        with self.collector(command, **settings) as collector:
            (collected,) = collector.collect([self.call()])
        return collected

    def outputs(self, command, refs=("HEAD",), **settings):
        """What the command prints in a call on each ref, one after the other."""
        with self.collector(reporting(command), **settings) as collector:
            results = list(collector.collect([self.call(ref) for ref in refs]))
        assert not any(each.problem for each in results), results
        return [each.trajectories[0].output for each in results]
