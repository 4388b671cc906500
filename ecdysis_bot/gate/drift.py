"""Whether a baseline fell by more than noise."""

from ecdysis_bot.gate.contest import Floats
from ecdysis_bot.gate.paired_test import z_score

Z = 1.7
"""Luck alone falls this many deviations about once in twenty times."""


def is_worse(differences: Floats) -> bool:
    return z_score(differences) < -Z
