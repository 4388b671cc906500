"""What the editor is told about an attempt that went wrong. It names no hidden or test task."""

import re
from collections.abc import Collection, Sequence

from ecdysis_bot.common.phrases import clip, fenced
from ecdysis_bot.evaluation.store import StoredCall
from ecdysis_bot.memory.lessons import redact
from ecdysis_bot.report.text import one_line
from ecdysis_bot.results.run_text import side_by_side
from ecdysis_bot.results.trajectory import Trajectory

LONGEST = 12_000
_ERROR = re.compile(r"error|exception|fail|assert", re.IGNORECASE)


def from_output(what: str, output: str, withheld: Collection[str]) -> tuple[str, str]:
    """A sentence with the line that says what went wrong, and the output."""
    # Before a traceback, an eval that ignores its list of tasks may have printed those that models must not see.
    start = output.rfind("Traceback (most recent call last)")
    lines = [line for line in output[max(start, 0) :].splitlines() if redact(line, withheld, False) == one_line(line)]
    said = [line.strip() for line in lines if line.strip()]
    cause = next((line for line in reversed(said) if _ERROR.search(line)), "")
    return f"{what}: {one_line(cause, 300)}" if cause else f"{what}.", fenced("\n".join(lines))


def from_crash(calls: Sequence[StoredCall], seen: Collection[str], withheld: Collection[str]) -> tuple[str, str]:
    errors = (run.error for call in calls for run in call.trajectories if run.task_id in seen)
    output = next(filter(None, [*(call.problem or call.tail for call in calls), *errors]), "")
    return from_output("The eval could not score it", output, withheld)


def runs_text(runs: Sequence[Trajectory]) -> str:
    return clip(side_by_side(runs), LONGEST)
