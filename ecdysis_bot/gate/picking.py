"""Choosing some tasks or runs among many."""

import numpy as np

from ecdysis_bot.gate.contest import Floats, Mask


def best(value: Floats | Mask, count: int) -> Mask:
    """Up to `count` entries with the highest values above 0.

    Suites are often sorted by topic, so ties go by a fixed shuffle and not by position.
    """
    shuffle = np.random.default_rng(0).random(value.size)
    chosen = np.zeros(value.size, bool)
    chosen[np.lexsort((shuffle, -1.0 * value.ravel()))[:count]] = True
    return chosen.reshape(value.shape) & (value > 0)
