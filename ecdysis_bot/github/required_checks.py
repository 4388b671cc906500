"""How far a commit's required checks have come. A check is a check run or a commit status."""

from collections.abc import Sequence

from ecdysis_bot.common.frozen import Frozen
from ecdysis_bot.github.connection import Connection
from ecdysis_bot.github.pulls import STATUS_CONTEXT

_PASSED = ("success", "neutral", "skipped")


class Checks(Frozen):
    failed: tuple[str, ...]
    """Of the required checks."""
    awaited: tuple[str, ...]
    """Required checks that have no result yet."""
    running: bool
    """Whether any check is under way, required or not."""


def read_checks(connection: Connection, commit: str, required: Sequence[str]) -> Checks:
    runs = connection.read_list(f"commits/{commit}/check-runs", "check_runs")
    statuses = connection.read_list(f"commits/{commit}/status", "statuses") or []
    latest = {run["name"]: run for run in sorted(runs or (), key=lambda run: run["id"])}
    reports = [(name, run["conclusion"] or "pending") for name, run in latest.items()]
    reports += [(each["context"], each["state"]) for each in statuses]
    pending = {name for name, state in reports if state == "pending"}
    unseen = set(required).difference(name for name, _ in reports)
    hidden = unseen if runs is None else set()  # The token may not read check runs, so GitHub alone can tell.
    return Checks(
        failed=tuple(name for name, state in reports if name in required and state not in (*_PASSED, "pending")),
        awaited=tuple(name for name in required if name in pending | (unseen - hidden)),
        running=bool(hidden or pending - {STATUS_CONTEXT}),
    )
