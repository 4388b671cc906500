"""The grid of tasks by rounds."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from ecdysis_bot.record.round import Round
from ecdysis_bot.report import wording

CELLS = 25_000
"""A browser lays out this many quickly. Past it, the latest rounds and the tasks that moved most are shown."""
_FEWEST_ROUNDS = 5


@dataclass(frozen=True)
class Cell:
    reward: float
    """The task's mean reward on the harness that the round left behind."""
    change: str = ""
    """`fixed` or `broken` if the round's candidate did that, merged or not."""


@dataclass(frozen=True)
class Grid:
    columns: list[tuple[int, Round]]
    """Each round with its number."""
    rows: dict[str, list[Cell | None]]
    """A task's row opens with its reward before the first column's round."""
    hidden: set[str]
    tasks_left_out: int
    rounds_left_out: int
    ends: tuple[float, float]
    """The worst and the best reward."""

    def shade(self, cell: Cell) -> int:
        """From 0 to 4. Only the very worst and best rewards get the ends."""
        share = (cell.reward - self.ends[0]) / (self.ends[1] - self.ends[0])
        return 0 if share <= 0 else 4 if share >= 1 else 1 + int(share * 3)


def task_grid(rounds: Sequence[Round]) -> Grid | None:
    scored = [(number, record) for number, record in enumerate(rounds, 1) if _before(record)]
    if not scored:
        return None
    suite = len(_before(scored[-1][1]))
    shown = scored[-max(_FEWEST_ROUNDS, min(200, CELLS // suite)) :]
    columns = [{task: Cell(reward) for task, reward in _before(shown[0][1]).items()}]
    columns += [_after(record) for _, record in shown]
    rows = {task: [column.get(task) for column in columns] for task in sorted(set().union(*columns))}
    tasks = sorted(rows, key=lambda task: _interest(rows[task]))[: CELLS // len(shown)]
    rewards = [0, 1, *(cell.reward for column in columns for cell in column.values())]
    sign = baseline.pass_mark.sign if (baseline := scored[-1][1].baseline) else 1
    return Grid(
        columns=shown,
        rows={task: rows[task] for task in tasks},
        hidden={task for _, record in shown for task in wording.hidden_tasks(record)},
        tasks_left_out=len(rows) - len(tasks),
        rounds_left_out=len(scored) - len(shown),
        ends=(min(rewards), max(rewards)) if sign > 0 else (max(rewards), min(rewards)),
    )


def _before(record: Round) -> dict[str, float]:
    judged = {task.task_id: fmean(task.base) for task in (record.verdict.tasks if record.verdict else ()) if task.base}
    return (record.baseline.tasks if record.baseline else {}) | judged


def _after(record: Round) -> dict[str, Cell]:
    rewards, changes = _before(record), {}
    for task in record.verdict.tasks if record.verdict else ():
        if task.candidate and wording.landed(record):
            rewards[task.task_id] = fmean(task.candidate)
        if task.change in ("fixed", "broken"):
            changes[task.task_id] = task.change
    return {task: Cell(reward, changes.get(task, "")) for task, reward in rewards.items()}


def _interest(row: Sequence[Cell | None]) -> tuple[bool, float]:
    """Tasks that moved come first; within each half, the lowest scores."""
    cells = [cell for cell in row if cell]
    return len(set(cells)) == 1, fmean(cell.reward for cell in cells)
