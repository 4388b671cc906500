"""Where a task's level lands. On each task a candidate makes one of five moves: stay, jump, lift, nudge or fall."""

import numpy as np

from ecdysis_bot.gate.contest import Floats
from ecdysis_bot.gate.noise import LEVELS, OUT_OF_REACH, shares

STEP = LEVELS[None, :] - LEVELS[:, None]
"""Level before by level after."""
_KEPT = LEVELS[None, :] / LEVELS[:, None]
_LOGIT = np.log(LEVELS / (1 - LEVELS))
_LOGIT_STEP, _LOGIT_WIDTH = _LOGIT[None, :] - _LOGIT[:, None], np.gradient(_LOGIT)
_MOVABLE = np.outer(~OUT_OF_REACH, ~OUT_OF_REACH)


def landings(spread: Floats, dispersion: float) -> Floats:
    """Moves by level before by level after. A task that has no room for a move stays."""
    # A fault that spoiled nearly every run is gone, and the task is like any other.
    jump = (STEP > 0.22) * (spread + 0.5 / len(LEVELS))
    # One that spoiled about half of the good runs is gone. This shows best on a task that passed now and then.
    lift = (STEP > 0) * _bell(1 / _KEPT, 0.52, 0.12)
    # Where rewards are finer, smaller moves can be seen.
    nudge = (STEP > 0) * _bell(_LOGIT_STEP / dispersion**0.25, 1.1, 0.7) * _LOGIT_WIDTH
    fall = (-0.17 * dispersion**0.5 > STEP) * _bell(_KEPT, 0.45, 0.3)
    stay = np.eye(len(LEVELS))
    return shares(np.array([stay, jump, lift, nudge, fall]) * _MOVABLE + stay * 1e-30)


def _bell(values: Floats, centre: float, width: float) -> Floats:
    return np.exp(-0.5 * ((values - centre) / width) ** 2)
