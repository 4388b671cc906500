"""Failures grouped by cause, with how often passing runs have the same signature."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from statistics import fmean

from pydantic import Field

from ecdysis_bot.common.frozen import Frozen
from ecdysis_bot.common.pass_mark import Direction, PassMark
from ecdysis_bot.results.groups.grouping import Failure, Grouping, Key, fallback
from ecdysis_bot.results.groups.signatures import EXAMPLE_CHARACTERS, Signature, causes, near_miss
from ecdysis_bot.results.trajectory import Trajectory
from ecdysis_bot.results.values import shortened


class FailureGroup(Frozen):
    key: str
    tasks: tuple[str, ...]
    failures: int
    recurring: bool
    passing_rate: float | None
    """The share of passing runs that show the same. None if no run passed, or if the key names no sign."""
    example: str
    members: tuple[int, ...]
    """Positions in the input."""
    failing_rate: float = 0.0
    """The share of all failures that show it, also those that another group explains better."""
    flaky_tasks: tuple[str, ...] = ()
    """Those of `tasks` that passed in another trial."""
    example_task: str = ""


class Analysis(Frozen):
    trajectories: int
    tasks: int
    unscored: int
    failures: int
    score: float | None
    """The mean over tasks of each task's mean reward."""
    groups: tuple[FailureGroup, ...]
    """Recurring ones first, then by size."""
    pass_mark: PassMark = PassMark()
    skipped: int = 0
    """The part of `unscored` that was never meant to run."""
    flaky_tasks: tuple[str, ...] = ()
    steady_tasks: tuple[str, ...] = ()
    """Failed every time, in two trials or more."""
    failed_once_tasks: tuple[str, ...] = ()
    """Failed their only trial, so they could be either."""
    unscored_reasons: dict[str, int] = Field(default_factory=dict)


def group_failures(
    trajectories: Iterable[Trajectory], threshold: float | None = None, direction: Direction = "higher"
) -> Analysis:
    """One pass that keeps no trajectory, so results of any size can be streamed through it."""
    rewards: dict[str, list[float]] = defaultdict(list)
    runs: list[tuple[float, Failure]] = []
    unscored: Counter[str] = Counter()
    skipped = 0
    for position, run in enumerate(trajectories):
        scores = rewards[run.task_id]
        signatures = causes(run)
        if run.reward is None:
            skipped += run.skipped
            unscored[_why_unscored(run, signatures)] += 1
            continue
        scores.append(run.reward)
        runs.append((run.reward, Failure(position, run.task_id, signatures, near_miss(run), fallback(run))))
    # Which runs failed is known only now, since the scale shows in the rewards.
    mark = PassMark.of([reward for reward, _ in runs], threshold, direction)
    failures = [run for reward, run in runs if mark.fails(reward)]
    passes = [run.names for reward, run in runs if not mark.fails(reward)]
    scored = {task: scores for task, scores in rewards.items() if scores}
    failing = {task: scores for task, scores in scored.items() if any(map(mark.fails, scores))}
    flaky = dict.fromkeys(task for task, scores in failing.items() if not all(map(mark.fails, scores)))
    grouping = Grouping(failures, passes)
    groups = [_describe(grouping, key, members, flaky) for key, members in grouping.groups()]
    return Analysis(
        trajectories=len(failures) + len(passes) + unscored.total(),
        tasks=len(rewards),
        unscored=unscored.total(),
        failures=len(failures),
        score=fmean(map(fmean, scored.values())) if scored else None,
        groups=tuple(sorted(groups, key=lambda group: (not group.recurring, -group.failures, group.key))),
        pass_mark=mark,
        skipped=skipped,
        flaky_tasks=tuple(flaky),
        steady_tasks=tuple(task for task, scores in failing.items() if len(scores) > 1 and task not in flaky),
        failed_once_tasks=tuple(task for task, scores in failing.items() if len(scores) == 1),
        unscored_reasons=dict(unscored.most_common()),
    )


def _why_unscored(run: Trajectory, signatures: dict[str, Signature]) -> str:
    return "skipped" if run.skipped else next(iter(signatures)) if run.error else "no reward"


def _describe(grouping: Grouping, key: Key, members: list[Failure], flaky: dict[str, None]) -> FailureGroup:
    tasks = tuple(dict.fromkeys(failure.task for failure in members))
    # A task that never passes shows the cause best.
    shown = min(members, key=lambda failure: failure.task in flaky)
    examples = [shown.signatures[name].example for name in key if name in shown.signatures]
    examples += [signature.example for signature in shown.signatures.values() if signature.family == key[0]]
    if key[0] in shown.signatures:
        examples += [signature.example for signature in shown.signatures.values()]
    examples.append(shown.fallback.example)
    unexplained = key[0] not in shown.names
    return FailureGroup(
        key=" + ".join(name for name in key if not any(other.startswith(f"{name}: ") for other in key)),
        tasks=tasks,
        failures=len(members),
        recurring=len(tasks) > 1,
        passing_rate=grouping.passing.rate(*key) if grouping.passing.count and not unexplained else None,
        failing_rate=len(members) / len(grouping.failures) if unexplained else grouping.failing.rate(*key),
        example=shortened(next(filter(None, examples), ""), EXAMPLE_CHARACTERS),
        example_task=shown.task,
        members=tuple(sorted(failure.position for failure in members)),
        flaky_tasks=tuple(task for task in tasks if task in flaky),
    )
