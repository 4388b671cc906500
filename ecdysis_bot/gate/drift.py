"""Whether a baseline fell by more than noise."""

from collections.abc import Mapping
from math import fsum, sqrt

Z = 1.7
"""Luck alone falls this many deviations about once in twenty times."""


def fall(previous: Mapping[str, float], current: Mapping[str, float], sign: int = 1) -> tuple[float, float, int] | None:
    """Both scores on the tasks they share, and how many those are, if the second is worse by more than noise."""
    shared = [task for task in current if task in previous]
    steps = [sign * (current[task] - previous[task]) for task in shared]
    # By luck alone each task's step is as likely to go up as down, which gives the sum this deviation.
    if fsum(steps) >= -Z * sqrt(fsum(step**2 for step in steps)) - 1e-9:
        return None
    before, after = (fsum(scores[task] for task in shared) / len(shared) for scores in (previous, current))
    return before, after, len(shared)
