"""The promise on wrong merges, on random suites and random changes with no true gain. All of it is seeded."""

from functools import cache

import numpy as np
import pytest

from benchmarks.gate.no_gain import NO_OPS, RARE_LOSSES, TRADE_OFFS, merge_rate
from tests.gate.rig import Rig

SHAPES = NO_OPS | TRADE_OFFS | RARE_LOSSES


def at_most(rate, draws):
    """Allows two standard errors."""
    return rate + 2 * (rate * (1 - rate) / draws) ** 0.5


def rig_of(change, rng):
    @cache
    def harness(commit):
        run = change.harness(commit == "new", rng)
        return lambda task: run(int(task[1:]))

    return Rig(len(change.base), base=harness("base"), new=harness("new"), placebo=harness)


@pytest.mark.parametrize("shape", TRADE_OFFS)
def test_the_changes_have_no_true_gain(shape):
    for seed in range(50):
        change = TRADE_OFFS[shape](np.random.default_rng(seed), 10 + seed)
        assert change.candidate.sum() == pytest.approx(change.base.sum())
        assert change.cached or (change.candidate != change.base).any()
        assert -1e-9 <= change.candidate.min() <= change.candidate.max() <= 1 + 1e-9


@pytest.mark.parametrize("shape", SHAPES)
def test_the_test_alone_merges_one_in_ten_at_most(shape):
    draws = {10: 400, 30: 400, 100: 100, 1000: 10}
    merged = sum(merge_rate(SHAPES[shape], size, range(n)) * n for size, n in draws.items())
    assert merged / sum(draws.values()) <= at_most(0.1, sum(draws.values()))


@pytest.mark.parametrize("shape", NO_OPS)
@pytest.mark.parametrize("size", [10, 16, 50])
def test_a_no_op_gets_through_screening_and_the_test_three_times_in_a_hundred_at_most(shape, size):
    assert merge_rate(NO_OPS[shape], size, range(800), screened=True) <= at_most(0.03, 800)


@pytest.mark.parametrize(("shapes", "rate"), [(NO_OPS, 0.03), (TRADE_OFFS, 0.1)], ids=["no-ops", "trade-offs"])
def test_the_same_holds_through_the_collector(shapes, rate):
    rng, draws = np.random.default_rng(0), 300
    changes = (shapes[rng.choice(list(shapes))](rng, int(rng.integers(10, 60))) for _ in range(draws))
    assert np.mean([rig_of(change, rng).round() for change in changes]) <= at_most(rate, draws)
