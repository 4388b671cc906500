"""A decision with the figures that people read beside it."""

from collections.abc import Collection, Sequence
from math import comb
from statistics import fmean
from typing import Literal

import numpy as np

from ecdysis_bot.common.pass_mark import PassMark
from ecdysis_bot.gate.contest import Contest, Decision, Mask, Side, differ
from ecdysis_bot.gate.verdict import PassK, Split, TaskResult, Verdict


def summarise(
    decision: Decision, tasks: Sequence[str], targets: Mask, hidden: Collection[str], mark: PassMark
) -> Verdict:
    """The gate works on rewards where higher is better. The verdict has them as the eval wrote them."""
    contest = decision.contest
    base, candidate = contest.base, contest.candidate
    ran = candidate.count > 0
    is_hidden = np.array([task in hidden for task in tasks])
    results = zip(tasks, base.rewards, candidate.rewards, _changes(contest), targets.tolist(), strict=True)
    reason = decision.reason
    if unscored := int(candidate.closed.sum()):
        reason += (
            f" It left {unscored} of {len(tasks)} tasks unscored; they count as {mark.sign * contest.worst + 0:g}."
        )
    return Verdict(
        outcome=decision.outcome,
        reason=reason,
        baseline_score=mark.sign * base.score + 0,
        candidate_score=mark.sign * candidate.score + 0 if ran.all() else None,
        gain=decision.gain and decision.gain.times(mark.sign),
        seen=_split(contest, ~is_hidden, mark) if ran.all() else None,
        hidden=_split(contest, is_hidden, mark) if ran.all() else None,
        targets=_split(contest, targets & ran, mark),
        pass_k=_pass_k(contest, mark),
        tasks=tuple(
            TaskResult(
                task_id=task,
                base=tuple(mark.sign * reward for reward in old),
                candidate=tuple(mark.sign * reward for reward in new),
                change=change,
                hidden=task in hidden,
                target=target,
            )
            for task, old, new, change, target in results
        ),
    )


def _changes(contest: Contest) -> list[Literal["fixed", "broken", "unchanged", "not_run"]]:
    old, new = contest.base.mean, contest.candidate.mean
    # A task counts as changed only if all of its runs on one side lie above all of those on the other.
    sides = zip(contest.base.rewards, contest.candidate.rewards, strict=True)
    apart = [bool(after) and (min(after) > max(before) or max(after) < min(before)) for before, after in sides]
    moved = differ(new, old) & apart
    names = np.where(moved, np.where(new > old, "fixed", "broken"), "unchanged")
    return list(np.where(contest.candidate.count > 0, names, "not_run").tolist())


def _split(contest: Contest, part: Mask, mark: PassMark) -> Split | None:
    if not part.any():
        return None
    base, candidate = (mark.sign * float(side.mean[part].mean()) + 0 for side in (contest.base, contest.candidate))
    return Split(tasks=int(part.sum()), base=base, candidate=candidate)


def _pass_k(contest: Contest, mark: PassMark) -> PassK | None:
    k = int(min(contest.base.count.min(), contest.candidate.count.min()))
    if k < 2:
        return None

    def all_pass(side: Side) -> float:
        passes = (sum(not mark.fails(mark.sign * reward) for reward in rewards) for rewards in side.rewards)
        return fmean(comb(won, k) / comb(runs, k) for won, runs in zip(passes, side.count, strict=True))

    return PassK(k=k, base=all_pass(contest.base), candidate=all_pass(contest.candidate))
