"""Hidden tasks count in the score, and no model is shown them."""

from hashlib import sha256

import numpy as np

from ecdysis_bot.config import GateConfig
from ecdysis_bot.gate.contest import ROUNDING, Floats, Mask
from ecdysis_bot.gate.paired_test import draws, interval

DEFAULT_SHARE = 0.2
DEFAULT_FROM_TASKS = 40


def hidden_share(gate: GateConfig, tasks: int) -> float:
    if gate.hidden is not None:
        return gate.hidden
    return DEFAULT_SHARE if gate.rule == "confident" and tasks >= DEFAULT_FROM_TASKS else 0


def is_hidden(task_id: str, share: float) -> bool:
    """Depends on the id alone, so a task stays hidden as the suite grows."""
    return int.from_bytes(sha256(task_id.encode()).digest()[:8]) < share * 2**64


def hidden_objection(differences: Floats, hidden: Mask, confidence: float) -> str:
    """Why the hidden tasks speak against a gain, or "" if they do not."""
    if not hidden.any() or (total := differences[hidden].sum()) > 0:
        return ""
    if (change := interval(differences[hidden], 1 - confidence)) and change.high < 0:
        return "The hidden tasks fell by more than noise, so the gain does not carry over to other tasks."
    # If the edit helps all tasks alike, the hidden ones are a random sample of them.
    rng, size = np.random.default_rng(0), int(hidden.sum())
    samples = np.array([rng.choice(differences, size, replace=False).sum() for _ in range(draws(len(hidden)) // 4)])
    if (samples <= total + ROUNDING).mean() < (1 - confidence) / 10:
        return "The hidden tasks gained nothing, which is very unlikely beside the gain on the tasks that were seen."
    return ""
