"""One optimiser on one workload and seed."""

import importlib
import json
import time
import traceback
from argparse import Namespace
from pathlib import Path

from .files import write
from .ledger import Ledger, Workload
from .server import Server


def run(options: Namespace) -> dict:
    optimiser = importlib.import_module(f"{__package__}.optimisers.{options.optimiser}")
    workload = Workload(options.workload, options.seed, options.data)
    start = workload.score(workload.start)
    if not start:
        row = workload.run(workload.start, "train", list(workload.tasks["train"])[:1], 0)[0]
        raise ValueError(f"the starting harness scores 0: {row.get('error')}")
    work = options.output.resolve() / f"{options.workload}-{options.optimiser}-{options.seed}"
    work.mkdir(parents=True)
    client = {"evaluate.py": Path(__file__).with_name("client.py").read_text()}
    write(work / "harness", workload.start | workload.fixed | client)
    ledger = Ledger(workload, options.passes)
    began, error = time.monotonic(), None
    with Server(ledger, options.base_url, options.model) as server:
        try:
            optimiser.optimise(server, work / "harness")
        except Exception as failure:
            # What was kept before a failure cost money, so it is still scored.
            traceback.print_exc()
            error = f"{type(failure).__name__}: {failure}"
        server.shutdown()
    seconds = time.monotonic() - began
    ledger.note_kept()
    curve = []
    for i, (rollouts, files) in enumerate(ledger.history):
        write(work / f"kept-{i}", files)
        curve.append(
            {
                "rollouts": rollouts,
                "score": workload.score(files) if i else start,
                "unit_tests": not workload.check(files),
            }
        )
    result = {key: getattr(options, key) for key in ("workload", "optimiser", "seed", "model", "passes")}
    result |= {
        "tasks": len(ledger.ids),
        "rollouts": ledger.spent,
        **server.usage,
        "seconds": seconds,
        "error": error,
        "curve": curve,
    }
    work.with_suffix(".json").write_text(json.dumps(result, indent=2) + "\n")
    return result
