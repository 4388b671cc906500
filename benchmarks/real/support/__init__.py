"""A shop's support agent. Its model, its customers and the shop are simulated."""

import random
from pathlib import Path

from .conversation import Conversation
from .generator import draw

HARNESS = Path(__file__).with_name("harness")
SCOPE = "A shop's support agent must resolve every request in a conversation, with its tools and by the shop's policy."


def tasks(split: str, seed: int, data: str | None) -> dict[str, dict]:
    rng = random.Random(f"{split} {seed}")
    return {f"{split}-{i:03}": draw(rng) for i in range({"train": 60, "test": 1000}[split])}


def scope(data: str | None) -> str:
    return SCOPE


def rollout(task: dict, rng: random.Random) -> dict:
    from agent import Session

    return Conversation(task, rng).run(Session)
