"""GEPA's optimize_anything in its mode for generalisation. What it keeps is its best candidate on validation.

The candidate is all files in one text: as separate components, each proposal would see only one file.
"""

import functools
import re
from pathlib import Path

from gepa.optimize_anything import EngineConfig, GEPAConfig, ReflectionConfig, optimize_anything

from ..files import Files
from ..ledger import Refused
from ..server import Server


def join(files: Files) -> str:
    return "".join(f"=== {name} ===\n{text}" for name, text in files.items())


def split(candidate: str) -> Files:
    parts = re.split(r"^=== (agent(?:/\w[\w.-]*)+) ===\n", candidate.rstrip() + "\n", flags=re.M)
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def optimise(server: Server, folder: Path) -> None:
    ledger, workload = server.ledger, server.ledger.workload

    def harness(candidate: str) -> Files:
        return workload.start | split(candidate)

    @functools.cache
    def check(candidate: str) -> str:
        return workload.check(harness(candidate)) if split(candidate) else "No `=== agent/PATH ===` line was found."

    def evaluate(pairs: list[tuple[str, str]]) -> list[tuple[float, dict]]:
        results = {}
        for candidate in dict.fromkeys(candidate for candidate, _ in pairs):
            places = [i for i, pair in enumerate(pairs) if pair[0] == candidate]
            if failure := check(candidate):
                rows = [{"reward": 0.0, "unit_tests": failure} for _ in places]
            else:
                rows = ledger.evaluate(harness(candidate), [pairs[i][1] for i in places])
            results |= {i: (row["reward"], row) for i, row in zip(places, rows, strict=True)}
        return [results[i] for i in range(len(pairs))]

    class Keeper:
        def on_valset_evaluated(self, event: dict) -> None:
            if event["is_best_program"]:
                files = harness(next(iter(event["candidate"].values())))
                ledger.kept = lambda: files

    half = len(ledger.ids) // 2
    config = GEPAConfig(
        engine=EngineConfig(seed=workload.seed, run_dir=str(folder.with_name("gepa")), use_cloudpickle=False),
        reflection=ReflectionConfig(reflection_lm=server.ask, skip_perfect_score=True, perfect_score=1.0),
        stop_callbacks=lambda state: ledger.budget - ledger.spent < half,
        callbacks=[Keeper()],
    )
    background = (
        "The candidate holds the files under agent/, each after a line `=== agent/PATH ===`. Keep that form. "
        "A file that "
        "you leave out returns to its first version. A candidate that fails the unit tests scores 0. "
        "These files are fixed:\n"
    )
    try:
        optimize_anything(
            join(workload.start),
            batch_evaluator=evaluate,
            dataset=ledger.ids[:half],
            valset=ledger.ids[half:],
            objective=workload.scope,
            background=background + join(workload.fixed),
            config=config,
        )
    except Refused as error:
        print(error)
