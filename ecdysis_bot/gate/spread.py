"""How a suite's tasks are spread over the levels, which decides how far one failure is taken for bad luck."""

from itertools import product

import numpy as np

from ecdysis_bot.gate.contest import Floats
from ecdysis_bot.gate.noise import LEVELS, OUT_OF_REACH, blurred

_VARIED = product((0.06, 0.25, 0.5, 0.75, 0.97), (0.15, 0.5, 0.85), [(0.7, 0.7), (4, 4), (3, 1.2), (1.2, 3)])
# Where all tasks are alike, a failed one is no weaker than the rest. Taken for weak, it would seem fixed on any rerun.
_ALIKE = product((0.7, 0.88, 1), [0.2], [(40 * p, 40 * (1 - p)) for p in (0.1, 0.3, 0.5, 0.65, 0.75, 0.83, 0.9, 0.95)])

_CHANGES = np.array(
    [
        # stay, jump, lift, nudge, fall
        (1, 0, 0, 0, 0),
        (0.8, 0.05, 0.05, 0.02, 0.08),
        (0.5, 0.2, 0.2, 0.1, 0),
        (0.1, 0.3, 0.6, 0, 0),
        (0.1, 0, 0, 0.9, 0),
        (0.4, 0, 0, 0, 0.6),
    ]
)
"""The stories in outline. Weighing each of them with each kind of suite would take too long."""
_CHANGE_WEIGHTS = np.array([0.37, 0.45, 0.12, 0.02, 0.02, 0.02])

LARGE_SUITE = 200
"""Above this many tasks the kinds of suite are too coarse."""
_HEAD_START = 4
"""In log likelihood, for no change. Noise alone can make another outline fit a little better."""


def _kind_of_suite(flaky: float, passing: float, beta_shape: tuple[float, float]) -> Floats:
    """A share of the tasks is flaky, and of the others a share always passes."""
    kind: Floats = LEVELS ** (beta_shape[0] - 1) * (1 - LEVELS) ** (beta_shape[1] - 1)
    kind *= flaky / kind[~OUT_OF_REACH].sum()
    kind[[1, -1]] += (1 - flaky) * np.array([1 - passing, passing])
    kind[:2] = kind[1] * np.array([0.35, 0.65])
    return kind


_KINDS = np.array([_kind_of_suite(*kind) for kind in (*_VARIED, *_ALIKE)])


def spread_of_levels(base: Floats, candidate: Floats, landings: Floats) -> Floats:
    """The base's share of tasks at each level, from both sides' likelihoods: every kind of suite, by its fit.

    The candidate's trials tell about the noise too, as far as the candidate is the same.
    """
    fit = np.log(_both(base, candidate, landings) @ _KINDS.T).sum(1)
    return blurred(_CHANGE_WEIGHTS @ np.exp(fit - fit.max()) @ _KINDS, 2 / (len(base) + 20))


def correction(expected: Floats, base: Floats, candidate: Floats, landings: Floats) -> Floats:
    """For each level, how much commoner it is than `expected`, which is tasks by levels.

    Over thousands of tasks a slight error in the spread adds up to a sure sign of a change where there is none.
    So a large suite's spread is fitted to its trials level by level, by iterative scaling.
    """
    if len(expected) <= LARGE_SUITE:
        return np.ones(len(LEVELS))
    # Most tasks have had just the same trials as many others. One number a task sorts far faster than whole rows.
    rows = np.hstack([expected, base, candidate])
    _, distinct, tasks = np.unique(rows @ np.sqrt(np.arange(rows.shape[1]) + 2), return_index=True, return_counts=True)
    expected, base, candidate = np.hsplit(rows[distinct], 3)
    observed = expected * _both(base, candidate, landings)
    factors = np.ones((len(_CHANGES), len(LEVELS), 1))

    def tasks_at_each_level(weights: Floats) -> Floats:
        return np.asarray(np.swapaxes(weights, -1, -2) @ (tasks[:, None] / (weights @ factors)))

    for _ in range(min(1000, 1_000_000 // len(tasks) + 50)):  # It converges slowly, and costs by the row.
        factors = (factors * tasks_at_each_level(observed) + 0.5) / (tasks_at_each_level(expected) + 0.5)
    fit = np.log((observed @ factors) / (expected @ factors))[:, :, 0] @ tasks
    fit[0] += _HEAD_START
    return np.asarray(factors[fit.argmax(), :, 0])


def _both(base: Floats, candidate: Floats, landings: Floats) -> Floats:
    """Outlines by tasks by the base's levels: the likelihood of both sides' trials."""
    return np.asarray(base * (candidate @ np.tensordot(_CHANGES, landings, 1).transpose(0, 2, 1)))
