"""What to tell the user when a collector call went wrong: the cause, the fix and the end of its output."""

import re
import textwrap

from ecdysis_bot.config import CollectorConfig
from ecdysis_bot.sandbox.scratch import FULL_DISK, full_disk_message
from ecdysis_bot.sandbox.shell import Finished

WHERE_TO_WRITE = "Results go into the folder $ECDYSIS_OUTPUT, for example as JSON Lines with `task_id` and `reward`."
_UNCAUGHT = re.compile(r'^  File ".*\n(?: .*\n)*[\w.]+(?::.*)?\Z|^Node\.js v[\d.]+\Z', re.MULTILINE)
_HINTS = {
    re.compile("Read-only file system|EROFS|^bwrap: ", re.MULTILINE): (
        "The command is confined and cannot write to your repository or to large linked folders. "
        "Have it write elsewhere, or set `confine = false` under [collector]."
    ),
    re.compile("not found|No such file|No module named|Cannot find module|ENOENT"): (
        "It runs in a clean checkout, which has only committed files: name untracked ones in [collector] `link`, "
        "and install dependencies in `setup`."
    ),
}


def setup_problem(config: CollectorConfig, finished: Finished) -> str:
    subject = f"The collector's setup `{config.setup}`"
    failed = f"{subject} failed with exit code {finished.exit_code}. Make it work in a fresh clone."
    return _with_output(_cut_short(subject, config, finished) or failed, finished)


def run_problem(config: CollectorConfig, finished: Finished, has_results: bool, unreadable: str) -> str:
    """Empty if all is well, which does not depend on the exit code."""
    subject = f"The collector `{config.command}`"
    if cause := _cut_short(subject, config, finished):
        return _with_output(cause, finished)
    ended = f"{subject} ended with exit code {finished.exit_code} and"
    if unreadable:
        return _with_output(f"{ended} its results cannot be read: {unreadable}", finished)
    if not has_results:
        return _with_output(f"{ended} wrote no results. {WHERE_TO_WRITE}", finished)
    if finished.exit_code and FULL_DISK.search(finished.tail):
        return _with_output(f"{ended} may have left results out.", finished)
    return ""


def how_it_ended(finished: Finished) -> str:
    uncaught = " and an uncaught exception" if _UNCAUGHT.search(finished.tail) else ""
    return f"exit code {finished.exit_code}{uncaught}" if finished.exit_code else ""


def _cut_short(subject: str, config: CollectorConfig, finished: Finished) -> str:
    if finished.timed_out:
        return (
            f"{subject} timed out after {config.timeout:g} s and was stopped. "
            "Find where it hangs, or raise `timeout` under [collector]."
        )
    if finished.killed_by:
        fix = "If it ran out of memory, lower `jobs` or its own concurrency" if finished.killed_by == "SIGKILL" else ""
        return f"{subject} was killed by {finished.killed_by}. {fix or 'Run it by hand to see why'}."
    return ""


def _with_output(message: str, finished: Finished) -> str:
    if not finished.tail:
        return f"{message} It printed nothing."
    hints = {FULL_DISK: full_disk_message(), **_HINTS}
    hint = next((f" {hint}" for sign, hint in hints.items() if sign.search(finished.tail)), "")
    return f"{message}{hint} The end of its output:\n{textwrap.indent(finished.tail, '    ')}"
