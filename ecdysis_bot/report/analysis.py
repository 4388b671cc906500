"""What `analyze` prints: the score, the causes of failure, and which tasks are worth the work."""

import textwrap
from collections.abc import Iterator

from ecdysis_bot.report.text import one_line, plain
from ecdysis_bot.report.wording import count, some
from ecdysis_bot.results.groups.analysis import Analysis, FailureGroup

_MOST_GROUPS = 25
_MOST_TASKS = 6
_HEADER = ("failures", "tasks", "flaky", "in failing", "in passing")
_LEGEND = (
    'Each failure counts once, under its likeliest cause. "In failing" and "in passing" are the shares of all such '
    'runs that show the sign: the wider apart, the more it explains. "Flaky" tasks also passed in another trial.'
)


def analysis_text(analysis: Analysis, width: int) -> str:
    width = max(width, 80)
    sections = [
        _totals(analysis),
        _table("Recurring causes (two or more tasks)", [group for group in analysis.groups if group.recurring], width),
        _table("Causes in one task only", [group for group in analysis.groups if not group.recurring], width),
        textwrap.wrap(_LEGEND, width) if analysis.groups else [],
        _steadiness(analysis, width),
        _unscored(analysis),
    ]
    return "\n\n".join(filter(None, map("\n".join, sections)))


def _totals(analysis: Analysis) -> Iterator[str]:
    score = "No score" if analysis.score is None else f"Score {analysis.score:.3f}"
    passed = analysis.trajectories - analysis.failures - analysis.unscored
    yield f"{score} on {count(analysis.tasks)}, from {count(analysis.trajectories, 'run')}."
    failed = f"{analysis.failures:,} failed (reward {analysis.pass_mark})"
    yield f"{passed:,} passed, {failed}, {analysis.unscored:,} unscored."


def _table(title: str, groups: list[FailureGroup], width: int) -> Iterator[str]:
    if not groups:
        return
    yield f"{'  '.join(_HEADER)}  {title}"
    indent = " " * (sum(map(len, _HEADER)) + 2 * len(_HEADER))
    for group in groups[:_MOST_GROUPS]:
        passing = "-" if group.passing_rate is None else f"{group.passing_rate:.0%}"
        cells = (group.failures, len(group.tasks), len(group.flaky_tasks), f"{group.failing_rate:.0%}", passing)
        figures = "  ".join(f"{cell:>{len(name)}}" for cell, name in zip(cells, _HEADER, strict=True))
        yield f"{figures}  {_line(group.key)}"
        example = f"e.g. task {_line(group.example_task, 40)}" + (f": {_line(group.example)}" if group.example else "")
        # In a narrow terminal, the example needs the room under the figures.
        margin = f"{indent}  " if width >= 120 else " " * 10
        yield from textwrap.wrap(
            example, width, initial_indent=margin, subsequent_indent=margin, max_lines=3, placeholder=" …"
        )
    if more := groups[_MOST_GROUPS:]:
        failures = count(sum(group.failures for group in more), "failure")
        yield f"{indent}and {len(more):,} more, with {failures}; --json lists all"


def _steadiness(analysis: Analysis, width: int) -> Iterator[str]:
    kinds = {
        "Steady failures, in every trial": analysis.steady_tasks,
        "Flaky, passing in some trials": analysis.flaky_tasks,
        "Failed their only trial (run more to tell flaky from steady)": analysis.failed_once_tasks,
    }
    for kind, tasks in kinds.items():
        if tasks:
            line = f"{kind}: {count(len(tasks))} ({some(tasks, _MOST_TASKS)})"
            yield from textwrap.wrap(_line(line), width, subsequent_indent="  ")


def _unscored(analysis: Analysis) -> Iterator[str]:
    if analysis.unscored:
        yield "Unscored runs, which count neither as passes nor as zeros:"
    for reason, runs in list(analysis.unscored_reasons.items())[:_MOST_GROUPS]:
        yield f"{runs:>8}  {_line(reason)}"


def _line(text: str, limit: int | None = None) -> str:
    return one_line(plain(text), limit)
