"""Results on a candidate that the eval cannot have written by itself."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from ecdysis_bot.common.pass_mark import PassMark, full_marks
from ecdysis_bot.record.batch import Batch

_HINT = "Harness code may have written results."


def tampering(base: Sequence[Batch], candidate: Sequence[Batch], mark: PassMark) -> str:
    """Why the candidate's results are unlike anything that the base produced, or "" if they are not."""
    most_rows: Counter[str] = Counter()
    for batch in base:
        most_rows |= Counter(task for task, _ in batch.rewards)
    for rewards in map(_by_task, candidate):
        if any(len(own) > most_rows[task] > 0 and len(set(own)) > 1 for task, own in rewards.items()):
            return f"The candidate has more results for a task in one call than the base ever had. {_HINT}"
    subsets = [
        batch for batch in base if batch.rewards and batch.asked is not None and len(batch.asked) < len(most_rows)
    ]
    if subsets and not any(map(_unasked, subsets)) and any(len(_unasked(b)) > len(most_rows) / 2 for b in candidate):
        return f"The candidate has results for tasks that it was not given, which the base never had. {_HINT}"
    limit = _limit(_rewards(base), mark)
    if (best := max(_rewards(candidate), default=limit)) > limit:
        return (
            f"The candidate got a reward of {mark.sign * best:g}, which is off the scale of the base's. {_HINT} "
            "If the scale does reach that far, set `failure_threshold` under [collector] to its end."
        )
    return ""


def _limit(base: set[float], mark: PassMark) -> float:
    """The best reward that can be believed. A poor base may not have shown how far the scale goes."""
    if mark.direction == "lower":
        limit = 0 if max(base) <= 0 else float("inf")
    elif max(base) <= 1 and len(base) > 1:
        limit = 1
    else:
        limit = max(100, 10 * full_marks(max(base)))
    return max(limit, mark.sign * mark.threshold)


def _rewards(batches: Sequence[Batch]) -> set[float]:
    return {reward for batch in batches for _, reward in batch.rewards if reward is not None}


def _by_task(batch: Batch) -> dict[str, list[float]]:
    rewards = defaultdict(list)
    for task, reward in batch.rewards:
        if reward is not None:
            rewards[task].append(reward)
    return rewards


def _unasked(batch: Batch) -> set[str]:
    return set() if batch.asked is None else _by_task(batch).keys() - batch.asked
