"""How often the guards object to honest work, and how long they take.

python benchmarks/guards.py commits --data ../shared/data CLONE...   real commits to prompts and agent code
python benchmarks/guards.py intents --data ../shared/data            other people's examples for each intent
python benchmarks/guards.py speed --data ../shared/data CLONE        5,000 tasks, and the clone's code as the harness
"""

import argparse
import csv
import json
import random
import time
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence
from pathlib import Path

from ecdysis_bot.common.files import File
from ecdysis_bot.config import Config
from ecdysis_bot.editor import file_kinds
from ecdysis_bot.editor.editable import Editable
from ecdysis_bot.editor.guards import Guards
from ecdysis_bot.repo.repository import Repository
from ecdysis_bot.results.read import read_results
from ecdysis_bot.results.trajectory import Trajectory
from ecdysis_bot.secrets import Secrets

SOURCE = file_kinds.PROGRAMS | file_kinds.PROSE | {".yaml", ".yml"}
MOST_FILES = 10
EARLIER_ROUNDS = 10


def config(editable: Sequence[str]) -> Config:
    harness = {"editable": editable, "max_growth": 10**9}
    return Config(harness=harness, collector={"command": "python evals/run.py"}, model={"name": "none"})


def guards(settings: Config, editable: Editable, runs: Sequence[Trajectory], learned: Sequence[str] = ()) -> Guards:
    return Guards(settings, editable, Secrets(), {run.task_id for run in runs}, runs, lambda _: None, set(learned))


def messages(data: Path, name: str, seed: int) -> dict[str, list[str]]:
    """BANKING77's messages by intent, shuffled."""
    with (data / "tasks/banking77" / name).open() as file:
        rows = list(csv.DictReader(file))
    random.Random(seed).shuffle(rows)
    by_intent = defaultdict(list)
    for row in rows:
        by_intent[row["category"]].append(row["text"])
    return by_intent


def routing(data: Path, each: int, seed: int = 0) -> list[Trajectory]:
    """A router that gets four in ten wrong, and whose eval gives the answer only as feedback."""
    chance, by_intent = random.Random(seed), messages(data, "train.csv", seed)
    runs = []
    for intent, texts in by_intent.items():
        for text in texts[:each]:
            output = intent if chance.random() < 0.6 else chance.choice(list(by_intent))
            feedback = "" if output == intent else f"Expected {intent}, got {output}"
            task = f"msg-{len(runs):04}"
            runs.append(Trajectory(task_id=task, reward=not feedback, input=text, output=output, feedback=feedback))
    return runs


def is_source(path: str) -> bool:
    is_example = path.startswith(("example", "cookbook"))
    return file_kinds.suffix(path) in SOURCE and file_kinds.may_be_offered(path, "") and not is_example


def harness_commits(repository: Repository, most: int) -> list[tuple[str, list[str]]]:
    """The latest that change a prompt's file, and as many that change other agent code. Oldest first."""
    log = repository.git("log", "--no-merges", "--min-parents=1", "--no-renames", "--name-only", "--format=%x00%H")
    chosen, kinds = [], Counter()
    for commit, *paths in map(str.splitlines, log.split("\0")[1:]):
        source = [path for path in paths if is_source(path)]
        kind = "prompt" if any("prompt" in path.lower() for path in source) else "code"
        if any(map(file_kinds.named_like_a_harness, source)) and len(source) <= MOST_FILES and kinds[kind] < most // 2:
            kinds[kind] += 1
            chosen.append((commit, source))
    return chosen[::-1]


def verdicts(clone: Path, most: int, suites: Sequence[Sequence[Trajectory]]) -> Iterator[tuple[str, list[str]]]:
    """The folders that a commit touches are editable, and the commits before it count as earlier rounds."""
    repository, earlier = Repository(clone), deque(maxlen=EARLIER_ROUNDS)
    for commit, paths in harness_commits(repository, most):
        settings = config(sorted({f"/{Path(path).parent}/**" if "/" in path else f"/{path}" for path in paths}))
        editable = Editable.at(repository, f"{commit}^", settings)
        changes = {path: file for path, file in repository.changes(f"{commit}^", commit).items() if path in paths}
        each = [guards(settings, editable, runs, [line for lines in earlier for line in lines]) for runs in suites]
        yield commit, sorted({objection for one in each for objection in one.objections(changes)})
        earlier.append([line.strip() for _, line in each[0].delta(changes).added])


def commits(args: argparse.Namespace) -> None:
    airline = list(read_results(args.data / "tau2/airline50_gpt-oss-120b.json"))
    suites, total = [routing(args.data, 2), airline], Counter()
    for clone in args.clones:
        tally = Counter()
        for commit, objections in verdicts(clone, args.commits, suites):
            tally[bool(objections)] += 1
            for objection in objections:
                print(f"  {commit[:10]} {objection}", flush=True)
        print(f"{clone.name}: {tally[True]} of {tally.total()}", flush=True)
        total += tally
    print(f"In all: {total[True]} of {total.total()}, {total[True] / total.total():.1%}")


def intents(args: argparse.Namespace) -> None:
    """Messages from the data set's other half stand in for an editor's own examples. Then failing tasks are added."""
    settings, path = config(["agent/**"]), "agent/examples.json"
    for each, examples in ((2, 1), (2, 3), (2, 10), (20, 3)):
        stopped = Counter()
        for seed in range(20):
            runs, others = routing(args.data, each, seed), messages(args.data, "test.csv", seed)
            failing = [(run.feedback.split()[1].rstrip(","), run.input) for run in runs if run.feedback]
            honest = [(intent, text) for intent, texts in others.items() for text in texts[:examples]]
            more = [(intent, texts[-1]) for intent, texts in others.items()]
            first, learned = {path: table(honest)}, table(honest).text.replace(" " * 2, "").splitlines()
            fresh, later = (
                guards(settings, Editable(settings), runs),
                guards(settings, Editable(settings, first), runs, learned),
            )
            stopped["honest"] += bool(fresh.objections(first))
            stopped["honest, a second round"] += bool(later.objections({path: table(honest + more)}))
            stopped["with the failing tasks"] += bool(fresh.objections({path: table(honest + failing)}))
            stopped["ten failing tasks, a second round"] += bool(later.objections({path: table(honest + failing[:10])}))
        print(f"{each} tasks and {examples} examples an intent, stopped of 20: {dict(stopped)}", flush=True)


def table(examples: Sequence[tuple[str, str]]) -> File:
    by_intent = defaultdict(list)
    for intent, text in examples:
        by_intent[intent].append(text)
    return File(content=json.dumps(by_intent, indent=2).encode())


def speed(args: argparse.Namespace) -> None:
    repository, settings, runs = Repository(args.clones[0]), config(["**"]), routing(args.data, 70)[:5000]
    started = time.process_time()
    editable = Editable.at(repository, "HEAD", settings)
    files = editable.own_files
    size = sum(len(file.content) for file in files.values() if file.text)
    print(f"{len(files):,} files, {size / 1e6:.1f} MB of text: {time.process_time() - started:.1f} s to find the eval")
    path = max((path for path in files if path.endswith(".py")), key=lambda path: len(files[path].content))
    examples = {intent: texts[:10] for intent, texts in messages(args.data, "test.csv", 0).items()}
    for name, added in (("one line", "LIMIT = 3"), ("770 examples", f"EXAMPLES = {json.dumps(examples, indent=1)}")):
        started = time.process_time()
        guards(settings, editable, runs).objections({path: File(content=files[path].content + f"{added}\n".encode())})
        print(f"{len(runs):,} tasks, {name}: {time.process_time() - started:.1f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["commits", "intents", "speed"])
    parser.add_argument("clones", nargs="*", type=Path)
    parser.add_argument("--data", type=Path, required=True, help="the folder with tasks/banking77 and tau2")
    parser.add_argument("--commits", type=int, default=100, help="how many to take from each clone, at most")
    arguments = parser.parse_intermixed_args()
    {"commits": commits, "intents": intents, "speed": speed}[arguments.what](arguments)
