"""What a candidate may have done, before any trial is seen.

A story gives the chance of each move, for the spec's targets and for the other tasks. It joins a way of helping,
or none, with a way of harming, or none. A way of helping is a style: a reach, an aim and a size.
"""

from itertools import product

import numpy as np

from ecdysis_bot.gate.contest import Floats
from ecdysis_bot.gate.noise import shares

NOTHING_ROSE = 0.58

REACHES = {0.02: 0.06, 0.1: 0.2, 0.25: 0.37, 0.5: 0.29, 0.95: 0.08}
"""The share of tasks that a gain touches, and how common that is."""
AIMS = {"blind": 0.2, "fair": 0.6, "exact": 0.2}
"""How well the spec's targets foretell those tasks."""
SIZES = {(0.88, 0.06, 0.06): 0.4, (0.06, 0.88, 0.06): 0.4, (0.06, 0.06, 0.88): 0.2}
"""The shares of jumps, lifts and nudges among the rises."""
FALLS = {0: 0.64, 0.05: 0.14, 0.17: 0.2, 0.6: 0.02}
"""The share of tasks that a candidate harms."""

Styles = tuple[Floats, ...]
"""How often each reach, each aim and each size was seen. Counted apart, they are learned from a few gains."""
FIRST_STYLES: Styles = tuple(2 * np.array(list(trait.values())) for trait in (REACHES, AIMS, SIZES))


def _chances_to_rise(reach: float, aim: str) -> Floats:
    """For a task that the spec does not name, and for one that it does."""
    even = reach / (1 - reach)
    odds = np.array({"blind": (even, even), "fair": (even / 3, even * 6), "exact": (even / 20, max(even, 1) * 6)}[aim])
    return np.asarray(odds / (1 + odds))


def _move_chances(rises: Floats, size: tuple[float, ...], fall: float) -> list[list[float]]:
    """A task that would both rise and fall does either."""
    return [
        [(1 - rise) * (1 - fall), *(rise * (1 - fall / 2) * share for share in size), fall * (1 - rise / 2)]
        for rise in rises
    ]


_HELPS = [(_chances_to_rise(reach, aim), size) for reach, aim, size in product(REACHES, AIMS, SIZES)]
_NO_HELP = np.zeros(2), (0.0, 0.0, 0.0)
STORIES = np.array([_move_chances(rises, size, fall) for rises, size in (_NO_HELP, *_HELPS) for fall in FALLS])
"""Stories by (other task, target) by moves."""


def prior(styles: Styles, has_targets: bool) -> Floats:
    """Each story's chance. Earlier gains change how a gain is expected to look, and never how likely one is."""
    reaches, aims, sizes = map(shares, styles)
    aims = aims if has_targets else np.array([aim == "blind" for aim in AIMS], float)
    helps = np.append(NOTHING_ROSE, (1 - NOTHING_ROSE) * np.outer(np.outer(reaches, aims), sizes))
    return np.outer(helps, list(FALLS.values())).ravel()


def counted_in(styles: Styles, stories: Floats) -> Styles:
    """`styles`, with one more gain that was each story by the given weight."""
    seen = stories[len(FALLS) :].reshape(len(REACHES), len(AIMS), len(SIZES), -1).sum(-1)
    return styles[0] + seen.sum((1, 2)), styles[1] + seen.sum((0, 2)), styles[2] + seen.sum((0, 1))
