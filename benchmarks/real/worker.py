"""Runs tasks on the harness in the current folder, in a process of its own."""

import importlib
import json
import random
import sys
from pathlib import Path

if __name__ == "__main__":
    job = json.load(sys.stdin)
    workload = importlib.import_module(f"{__package__}.{job['workload']}")
    rows = []
    for key, task in job["tasks"]:
        try:
            row = workload.rollout(task, random.Random(f"{job['noise']} {len(rows)} {key}"))
        except Exception as error:
            row = {"reward": 0.0, "error": f"{type(error).__name__}: {error}"}
        rows.append({"task_id": key} | row)
    Path("rows.json").write_text(json.dumps(rows, default=str))
