"""Runs a workload, and counts every optimiser's rollouts against one budget."""

import importlib
import json
import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path

from .files import Files, read, write

ROOT = Path(__file__).resolve().parents[2]
CHECK = [sys.executable, "-B", "-m", "unittest", "discover", "-s", "tests"]


class Workload:
    def __init__(self, name: str, seed: int, data: str | None = None) -> None:
        module = importlib.import_module(f"{__package__}.{name}")
        self.name, self.seed, self.scope = name, seed, module.scope(data)
        self.tasks = {split: module.tasks(split, seed, data) for split in ("train", "test")}
        self.start = read(module.HARNESS)
        self.fixed = read(module.HARNESS, "tests") | {"README.md": (module.HARNESS / "README.md").read_text()}
        self.cache = tempfile.TemporaryDirectory()

    def execute(self, files: Files, command: list[str], job: str = "") -> tuple[str, list[dict] | None]:
        """The command's error, if it failed, and the rows that it wrote."""
        env = {key: os.environ[key] for key in ("PATH", "HOME", "HF_HOME", "HF_HUB_CACHE") if key in os.environ}
        env |= {"PYTHONPATH": str(ROOT), "BENCHMARK_CACHE": f"{self.cache.name}/vectors", "OMP_NUM_THREADS": "1"}
        with tempfile.TemporaryDirectory() as folder:
            write(Path(folder), files | self.fixed)
            try:
                done = subprocess.run(
                    command, input=job, cwd=folder, env=env, capture_output=True, text=True, timeout=1800
                )
            except subprocess.TimeoutExpired:
                return "timed out", None
            rows = Path(folder, "rows.json")
            error = (done.stderr[-4000:] or f"exit code {done.returncode}") if done.returncode else ""
            return error, json.loads(rows.read_text()) if rows.exists() else None

    def run(self, files: Files, split: str, ids: list[str] | None, noise: object) -> list[dict]:
        tasks = [(key, self.tasks[split][key]) for key in (self.tasks[split] if ids is None else ids)]
        job = json.dumps({"workload": self.name, "tasks": tasks, "noise": f"{self.seed} {noise}"})
        error, rows = self.execute(files, [sys.executable, "-m", f"{__package__}.worker"], job)
        return rows or [{"task_id": key, "reward": 0.0, "error": error} for key, _ in tasks]

    def score(self, files: Files) -> float:
        rows = self.run(files, "test", None, "test")
        return sum(row["reward"] for row in rows) / len(rows)

    def check(self, files: Files) -> str:
        """The unit tests' output if they fail, else nothing."""
        return self.execute(files, CHECK)[0]


class Refused(Exception):
    """An evaluation that was neither run nor counted."""


class Ledger:
    def __init__(self, workload: Workload, passes: int) -> None:
        self.workload = workload
        self.ids = list(workload.tasks["train"])
        self.budget, self.spent = passes * len(self.ids), 0
        # Each optimiser sets this to give the harness that it would hand over now.
        self.kept: Callable[[], Files] = lambda: workload.start
        self.history: list[tuple[int, Files]] = [(0, workload.start)]
        self.lock = threading.Lock()

    def note_kept(self) -> None:
        if (files := self.kept()) != self.history[-1][1]:
            self.history.append((self.spent, files))

    def evaluate(self, files: Files, ids: list[str] | None = None) -> list[dict]:
        ids = self.ids if ids is None else ids
        with self.lock:
            if unknown := [key for key in ids if key not in self.ids]:
                raise Refused(f"No training task is named {unknown[0]}.")
            if self.spent + len(ids) > self.budget:
                raise Refused(f"Only {self.budget - self.spent} rollouts are left.")
            self.note_kept()
            self.spent += len(ids)
            return self.workload.run(files, "train", ids, self.spent)
