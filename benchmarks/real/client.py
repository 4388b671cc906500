"""evaluate.py URL [TASK_ID...]: runs those tasks, or all, on agent/ and writes results.jsonl."""

import json
import os
import sys
import urllib.error
import urllib.request
from pathlib import Path

if __name__ == "__main__":
    subset = os.environ.get("ECDYSIS_TASKS")
    ids = json.loads(Path(subset).read_text()) if subset else sys.argv[2:] or None
    paths = [path for path in Path("agent").rglob("*") if path.is_file() and "__pycache__" not in path.parts]
    job = {"ids": ids, "files": {path.as_posix(): path.read_text(errors="replace") for path in paths}}
    try:
        with urllib.request.urlopen(f"{sys.argv[1]}/evaluate", json.dumps(job).encode()) as response:
            reply = json.load(response)
    except urllib.error.HTTPError as error:
        sys.exit(error.read().decode())
    rows = reply["rows"]
    Path(os.environ.get("ECDYSIS_OUTPUT", "."), "results.jsonl").write_text(
        "".join(json.dumps(row) + "\n" for row in rows)
    )
    print(f"{sum(row['reward'] for row in rows):.0f} of {len(rows)} pass. {reply['left']} rollouts are left.")
