"""A score of the user's own, computed from one side's trajectories."""

import math
from collections.abc import Callable, Sequence

from ecdysis_bot.common.errors import EcdysisError
from ecdysis_bot.evaluation.seen_runs import runs_by_task
from ecdysis_bot.evaluation.store import StoredCall
from ecdysis_bot.evaluation.suite import Suite
from ecdysis_bot.gate.contest import Side, is_higher
from ecdysis_bot.gate.verdict import Verdict
from ecdysis_bot.results.trajectory import Trajectory

Scorer = Callable[[Sequence[Trajectory]], float]


def own_score(scorer: Scorer, calls: Sequence[StoredCall], side: Side, suite: Suite, trials: int) -> float:
    """Every task is given `trials` times at most, so those that the gate ran again weigh no more."""
    runs = runs_by_task(calls)
    trajectories = [
        trajectory
        for task, rewards in zip(suite.tasks, side.rewards, strict=True)
        for trajectory in (
            runs[task] or [Trajectory(task_id=task, reward=suite.pass_mark.sign * reward) for reward in rewards]
        )[:trials]
    ]
    score = float(scorer(trajectories))
    if not math.isfinite(score):
        raise EcdysisError(f"The scorer returned {score}. It must return a finite number.")
    return score


def overrule(verdict: Verdict, base: float, candidate: float, alone: bool) -> Verdict:
    """The scorer has to rise. If it decides `alone`, nothing else has to, and its scores are the ones reported."""
    rose = is_higher(candidate, base)
    finding = f"The scorer {'rose' if rose else 'did not rise'}: {base:.4g} to {candidate:.4g}."
    if alone:
        verdict = verdict.replace(baseline_score=base, candidate_score=candidate, gain=None)
    if alone or not rose:
        return verdict.replace(outcome="better" if rose else "rejected", reason=finding)
    return verdict.replace(reason=f"{verdict.reason} {finding}")
