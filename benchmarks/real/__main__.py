"""Compares optimisers on real edits. Install requirements.txt from this folder first.

The key is read from OPENAI_API_KEY. Code that a model wrote is evaluated unconfined, so use a throwaway machine.
The coding agent needs bubblewrap. The router needs
`hf download Xenova/all-MiniLM-L6-v2 tokenizer.json onnx/model.onnx`.
"""

import argparse
import json
import sys
from pathlib import Path

from .report import report
from .run import run

parser = argparse.ArgumentParser(prog="python -m benchmarks.real", description=__doc__)
commands = parser.add_subparsers(dest="command", required=True)
one = commands.add_parser("run", help="run one optimiser on one workload and seed")
one.add_argument("optimiser", choices=["ecdysis", "gepa", "agent"])
one.add_argument("workload", choices=["router", "support"])
one.add_argument("--base-url", required=True)
one.add_argument("--model", required=True)
one.add_argument("--output", type=Path, required=True, help="the folder of results")
one.add_argument("--seed", type=int, default=0)
one.add_argument("--passes", type=int, default=10, help="the budget, in passes over the training tasks")
one.add_argument("--data", help="for the router, a folder with BANKING77's train.csv and test.csv")
commands.add_parser("report", help="write table.md and a plot for each workload").add_argument("folder", type=Path)
options = parser.parse_args()
try:
    if options.command == "report":
        print(report(options.folder), end="")
    else:
        result = run(options)
        print(json.dumps(result))
        sys.exit(bool(result["error"]))
except (ValueError, OSError) as error:
    parser.error(str(error))
