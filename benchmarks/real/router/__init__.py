"""Routes BANKING77's messages (PolyAI, CC BY 4.0). The data folder holds its train.csv and test.csv."""

import csv
import random
from pathlib import Path

HARNESS = Path(__file__).with_name("harness")


def by_intent(split: str, data: str | None) -> dict[str, list[str]]:
    if data is None:
        raise ValueError("the router needs --data, a folder with BANKING77's train.csv and test.csv")
    groups: dict[str, list[str]] = {}
    with Path(data, f"{split}.csv").open(newline="", encoding="utf-8") as file:
        for row in csv.DictReader(file):
            groups.setdefault(row["category"], []).append(row["text"])
    return dict(sorted(groups.items()))


def tasks(split: str, seed: int, data: str | None) -> dict[str, dict]:
    rng, groups = random.Random(f"{split} {seed}"), by_intent(split, data)
    intents, each = list(groups), {"train": 2, "test": 20}[split]
    drawn = [
        {"text": text, "intent": intent, "intents": intents}
        for intent in intents
        for text in rng.sample(groups[intent], each)
    ]
    rng.shuffle(drawn)
    return {f"{split}-{i:04}": task for i, task in enumerate(drawn)}


def scope(data: str | None) -> str:
    return "Route a bank customer's message to one of these intents: " + " ".join(by_intent("train", data))


def rollout(task: dict, rng: random.Random) -> dict:
    from agent.router import route

    from .encoder import embed

    output = str(route(task["text"], list(task["intents"]), embed))
    feedback = "" if output == task["intent"] else f"Expected {task['intent']}, got {output}"
    return {"reward": float(not feedback), "input": task["text"], "output": output, "feedback": feedback}
