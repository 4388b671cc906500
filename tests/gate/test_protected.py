"""Repeats tell a protected task that broke from one that is flaky."""

import numpy as np
import pytest

from ecdysis_bot.gate.contest import Side
from ecdysis_bot.gate.protected import protected_breaks


def is_blocked(rates, tasks, rng):
    plan = protected_breaks("base", "new", np.ones(tasks, bool), best=1, confidence=0.9)
    try:
        runs = next(plan)
        while True:
            draws = {commit: [list(1.0 * (rng.random(n) < rates[commit])) for n in runs[commit]] for commit in runs}
            runs = plan.send(
                {commit: Side(own, np.zeros(tasks), np.zeros(tasks, bool)) for commit, own in draws.items()}
            )
    except StopIteration as end:
        return end.value.tasks.any()


@pytest.mark.parametrize(
    ("base", "new", "tasks", "least", "most"),
    [(0.8, 0.8, 1, 0, 0.1), (0.8, 0.8, 5, 0, 0.1), (1, 0, 1, 1, 1), (0.8, 0, 1, 0.95, 1), (0.8, 0.1, 1, 0.95, 1)],
)
def test_how_often_a_candidate_is_blocked(base, new, tasks, least, most):
    rng = np.random.default_rng(1)
    share = np.mean([is_blocked({"base": base, "new": new}, tasks, rng) for _ in range(200 // tasks)])
    assert least <= share <= most
