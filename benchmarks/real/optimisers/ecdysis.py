"""ecdysis-bot on its defaults, through the command on PATH. What it keeps is the branch `main`."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

from ..files import Files
from ..ledger import CHECK
from ..server import Server


def optimise(server: Server, folder: Path) -> None:
    def git(*arguments: str) -> str:
        return subprocess.check_output(["git", *arguments], cwd=folder, text=True, errors="replace")

    def kept() -> Files:
        names = git("ls-tree", "-rz", "--name-only", "main", "agent").split("\0")[:-1]
        return {name: git("show", f"main:{name}") for name in names}

    (folder / "ecdysis.toml").write_text(f"""\
[harness]
editable = ["agent/**"]
context = ["README.md", "tests/**"]
scope = {json.dumps(server.ledger.workload.scope)}
check = {json.dumps(shlex.join(CHECK))}

[collector]
command = {json.dumps(shlex.join([sys.executable, "evaluate.py", server.url]))}

[model]
name = {json.dumps(server.model)}
base_url = "{server.url}/v1"
""")
    git("init", "-qb", "main")
    git("add", "-A")
    git("-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.invalid", "commit", "-qm", "Start")
    server.ledger.kept = kept
    subprocess.run(
        ["ecdysis-bot", "train", "--rounds", "20", "--max-rollouts", str(server.ledger.budget)], cwd=folder, check=True
    )
