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
_TRACEBACK = re.compile(r"^( *)Traceback \(most recent call last\):\n(?:\1 .*\n)*.*", re.MULTILINE)
_ERROR = re.compile(r"error|exception|fail|assert", re.IGNORECASE)


def from_output(what: str, output: str, withheld: Collection[str], ran_all: bool = False) -> tuple[str, str]:
    """A sentence with the line that says what went wrong, and the output.

    Of a program that may have run withheld tasks, and printed anything about them, only the traceback is kept.
    """
    tracebacks = [found[0] for found in _TRACEBACK.finditer(output)]
    if (ran_all and withheld) or redact(output, withheld, False) != one_line(output):
        output = "".join(tracebacks[-1:])
    elif tracebacks:
        output = output[output.rfind(tracebacks[-1]) :]
    lines = [line for line in output.splitlines() if redact(line, withheld, False) == one_line(line)]
    said = [line.strip() for line in lines if line.strip()]
    cause = next((line for line in reversed(said) if _ERROR.search(line)), "")
    return f"{what}: {one_line(cause, 300)}" if cause else f"{what}.", fenced("\n".join(lines))


def from_crash(calls: Sequence[StoredCall], seen: Collection[str], withheld: Collection[str]) -> tuple[str, str]:
    errors = (run.error for call in calls for run in call.trajectories if run.task_id in seen)
    output = next(filter(None, [*(call.problem or call.tail for call in calls), *errors]), "")
    ran_all = any(run.task_id not in seen for call in calls for run in call.trajectories)
    return from_output("The eval could not score it", output, withheld, ran_all)


def runs_text(runs: Sequence[Trajectory]) -> str:
    return clip(side_by_side(runs), LONGEST)
