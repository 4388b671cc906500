"""The interval against the sign-flip test, written out by brute force."""

from itertools import product
from math import comb

import numpy as np
import pytest

from ecdysis_bot.gate.paired_test import interval, level_per_look


def p_value(differences):
    signs = np.array(list(product([1, -1], repeat=len(differences))))
    return (signs @ differences >= differences.sum() - 1e-11).mean()


def samples():
    rng = np.random.default_rng(0)
    for size in range(1, 11):
        for _ in range(4):
            yield rng.normal(0.5, 1, size)
            yield rng.choice([-1, 0, 1 / 3, 1, 1, 1], size)


@pytest.mark.parametrize("level", [0.01, 0.049, 0.1])
def test_the_ends_are_the_shifts_at_which_the_test_stops_rejecting(level):
    for differences in samples():
        if (ends := interval(differences, level)) is None:
            assert level < 0.5 ** len(differences)
            continue
        assert (ends.low > 0) == (p_value(differences) <= level)
        assert p_value(differences - ends.low + 1e-7) <= level < p_value(differences - ends.low - 1e-7)
        assert p_value(ends.high + 1e-7 - differences) <= level < p_value(ends.high - 1e-7 - differences)


@pytest.mark.parametrize("size", [30, 1000])
@pytest.mark.parametrize(("wins", "losses"), [(4, 0), (6, 0), (5, 1), (8, 1), (12, 6), (16, 5)])
def test_sampled_flips_agree_with_the_exact_sign_test(size, wins, losses):
    differences = np.array([1.0] * wins + [-1] * losses + [0] * (size - wins - losses))
    exact = sum(comb(wins + losses, few) for few in range(losses + 1)) / 2 ** (wins + losses)
    assert (interval(differences, 0.045).low > 0) == (exact <= 0.045)


@pytest.mark.parametrize(("confidence", "published"), [(0.975, 0.0110), (0.95, 0.0232)])
def test_the_level_of_a_look_is_pococks(confidence, published):
    assert level_per_look(confidence) == pytest.approx(published, rel=0.04)
