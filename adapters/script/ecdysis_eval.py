"""A small eval for ecdysis-bot. Put your own agent in `answer` and your own check in `grade`."""

import argparse
import json
import os
import urllib.error
import urllib.request
from pathlib import Path

from skill_loader import load_skills

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--tasks", type=Path, required=True, help="JSON Lines with the keys id, input and expected")
parser.add_argument("--prompt", type=Path, required=True, help="the system prompt")
parser.add_argument("--skills", type=Path, required=True, help="the folder of learned skills")
parser.add_argument("--model", required=True)
server = os.environ.get("ECDYSIS_MODEL_URL") or os.environ.get("OPENAI_BASE_URL") or "https://api.openai.com/v1"
parser.add_argument("--base-url", default=server)
args = parser.parse_args()


def answer(question):
    system = f"{args.prompt.read_text('utf-8-sig')}\n\n{load_skills(args.skills)}".strip()
    messages = [{"role": "system", "content": system}, {"role": "user", "content": question}]
    try:
        return complete(messages=messages, seed=int(os.environ["ECDYSIS_SEED"]))
    except urllib.error.HTTPError as error:
        if error.code not in (400, 422) or b"seed" not in error.read():
            raise
        return complete(messages=messages)  # Not every server takes a seed.


def complete(**body):
    url, mark, query = args.base_url.partition("?")
    request = urllib.request.Request(
        f"{url.rstrip('/')}/chat/completions{mark}{query}",
        data=json.dumps({"model": args.model, **body}).encode(),
        headers={
            "Content-Type": "application/json",
            "Authorization": f"Bearer {os.environ.get('OPENAI_API_KEY')}",
            "User-Agent": "ecdysis-eval",  # Some APIs refuse urllib's own.
        },
    )
    with urllib.request.urlopen(request, timeout=600) as response:
        return json.load(response)["choices"][0]["message"]["content"] or ""


def grade(output, expected):
    """The reward, and the reason for it. A round learns far more from a reason than from a bare 0."""
    if output.strip().casefold() == expected.strip().casefold():
        return {"reward": 1}
    return {"reward": 0, "feedback": f"The reply should be exactly {expected!r}."}


def chosen_tasks():
    lines = filter(str.strip, args.tasks.read_text("utf-8-sig").split("\n"))
    tasks = [{"id": number, **json.loads(line)} for number, line in enumerate(lines, 1)]
    if subset := os.environ.get("ECDYSIS_TASKS"):
        wanted = set(json.loads(Path(subset).read_bytes()))
        return [task for task in tasks if str(task["id"]) in wanted]
    return tasks[: int(os.environ.get("ECDYSIS_LIMIT", len(tasks)))]


with Path(os.environ["ECDYSIS_OUTPUT"], "results.jsonl").open("w") as results:
    for task in chosen_tasks():
        result = {"task_id": str(task["id"]), "input": task["input"], "expected": str(task["expected"])}
        try:
            result["output"] = answer(task["input"])
            result |= grade(result["output"], result["expected"])
        except OSError as error:  # An outage is not a wrong answer, so the task stays unscored.
            result |= {"reward": None, "error": str(error)}
        print(json.dumps(result), file=results, flush=True)
