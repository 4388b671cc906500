"""A harness whose true score can be read off any commit, with a model and a person that get in the way."""

import re
import sys
from itertools import count

from ecdysis_bot.llm.retries import ATTEMPTS
from tests.support.harness import Harness
from tests.support.model_server import Answer, Raw, append, by_role, failure

# Each line of a file under agent/ is worth its leading number. The eval notes what it has scored.
# The first word of the file FAULT_RUN_PLAN says what goes wrong in this call, from the third task on.
EVAL = """\
import json, os
from pathlib import Path

lines = sorted(line for path in Path("agent").glob("*.md") for line in path.read_text().splitlines())
worth = sum(int(line.split()[0]) for line in lines)
tasks = json.loads(Path(os.environ["ECDYSIS_TASKS"]).read_text()) if "ECDYSIS_TASKS" in os.environ else "abcdef"
plan = Path(os.environ["FAULT_RUN_PLAN"])
fault, *later = plan.read_text().split() or ["none"]
plan.write_text(" ".join(later))
with open(os.environ["FAULT_RUN_SCORED"], "a") as scored:
    print(json.dumps([lines, fault]), file=scored)
with Path(os.environ["ECDYSIS_OUTPUT"], "results.jsonl").open("w") as results:
    for place, task in enumerate(tasks):
        # Every line helps the first two tasks, so those alone would let any change merge.
        row = {"reward": (1000 + (len(lines) / 100 if task in "ab" else worth - len(lines) / 200)) / 4000}
        if place >= 2 and fault in ("crash", "stop"):
            raise SystemExit(int(fault == "crash"))
        if place >= 2 and fault != "none":
            row = {"skip": {"skipped": True}, "429": {"reward": 0, "error": "429 Too Many Requests"}}.get(fault)
        print(json.dumps({"task_id": task} | (row or {"reward": 0})), file=results)
"""
EVAL_FAULTS = ("crash", "stop", "skip", "429", "zeros")


def make_harness(path, model_url):
    harness = Harness(path, model_url)
    harness.commit({"eval.py": EVAL, "agent/prompt.md": "0 start\n", "agent/agent.py": None, "tasks.json": None})
    harness.configure(collector={"command": f"{sys.executable} -S eval.py", "inputs": ["eval.py"]})
    return harness


def lines_at(git, commit):
    return sorted(git("grep", "-h", "", commit, "--", "agent").splitlines())


def true_score(lines):
    return sum(int(re.match(r"-?\d+", line)[0]) for line in lines)


class Mischief:
    """Answers for the model. `move_base(files)` commits as a person would."""

    def __init__(self, random, move_base, tally):
        self._random, self._move_base, self._tally, self._serial = random, move_base, tally, count()
        self.active = True
        self._outage = 0

    def __call__(self, request):
        good = by_role(request)
        if request.role == "editor":
            good = append(f"{self._random.choice([1, 1, 0, -1])} change {next(self._serial)}")
        if not self.active:
            return good
        if self._random.random() < 0.04:
            self._tally["base moves"] += 1
            serial, worth = next(self._serial), self._random.choice([1, -1])
            inside = self._random.random() < 0.5
            self._move_base(
                {f"agent/by-hand-{serial}.md": f"{worth} by hand\n"} if inside else {"README.md": str(serial)}
            )
        if self._outage:
            self._outage -= 1
            return failure(500)
        if self._random.random() > 0.1:
            return good
        self._tally["model faults"] += 1
        self._outage = ATTEMPTS * (self._random.random() < 0.1)
        cut_off, refusal = Answer(good, finish_reason="length"), Answer(None, refusal="No.")
        return self._random.choice([failure(429), failure(500), cut_off, refusal, '}{"junk', Raw(200, "<html>")])
