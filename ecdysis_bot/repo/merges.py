"""What the base's own commits say about rounds: which landed, and which were reverted since."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from ecdysis_bot.record.round import Action, Round
from ecdysis_bot.repo.history import History
from ecdysis_bot.repo.repository import Repository

_REVERTS = re.compile(r"^This reverts commit ([0-9a-f]{7,64})\b.*$", re.MULTILINE)
_TRAILER = re.compile(rb"^Ecdysis-Round: ([\w-]+)$", re.MULTILINE)
_REBASE_SECONDS = 60
"""A rebase keeps each commit's author, date and subject, and commits them all at about the same time."""


class Revert(NamedTuple):
    action: Action
    commit: str
    """What it undid, perhaps abbreviated."""
    round_id: str | None
    """From that commit's trailer, which outlives a rebase."""


def landed_commit(repository: Repository, record: Round, head: str) -> str | None:
    """The round's commit on the base, found by its trailer."""
    trailer = f"^Ecdysis-Round: {record.id}$"
    return repository.git("rev-list", "-1", f"--grep={trailer}", "--ignore-missing", head, f"^{record.base}") or None


def before_landing(repository: Repository, record: Round) -> str:
    """The base just before the round's change, which "Rebase and merge" lands as several commits."""

    def log(*revisions: str) -> list[list[str]]:
        flags = ("--first-parent", "--ignore-missing", "--format=%H%x00%ct%x00%ce%x00%at %ae %s")
        rows = repository.git("log", *flags, *revisions, f"^{record.base}", "--").split("\n")
        return [row.split("\0") for row in rows if row]

    def identity(commit: str, authored: str) -> tuple[str, str]:
        """What a rebase keeps of a commit."""
        return authored, repository.git("diff-tree", "-r", "--name-only", "--no-commit-id", commit)

    first = str(record.merged)
    if record.pull_request and record.candidate and (landed := log(first)):
        originals = {identity(row[0], row[-1]) for row in log(record.candidate, record.pushed or record.candidate)}
        _, merged_at, merger, _ = landed[0]
        for commit, at, committer, authored in landed:
            if committer != merger or abs(int(merged_at) - int(at)) > _REBASE_SECONDS:
                break
            if identity(commit, authored) in originals:
                first = commit
    return f"{first}^"


def unrecorded_reverts(repository: Repository, history: History, head: str) -> Iterator[Round]:
    """Merged rounds that the base has reverted or restored and whose records do not say so yet, brought up to date."""
    reverts = _reverts(repository, history, head)
    needles = (f'"id": "{each.round_id}"' if each.round_id else f'"merged": "{each.commit}' for each in reverts)
    for record in history.containing(*needles):
        if not record.merged:
            continue
        own = (each for each in reverts if each.round_id == record.id or record.merged.startswith(each.commit))
        revert = next((each.action for each in own if _in_effect(each, reverts)), None)
        if record.reverted != (revert.source if revert else None):
            is_new = revert is not None and all(action.source != revert.source for action in record.actions)
            actions = (*record.actions, revert) if revert and is_new else record.actions
            yield record.replace(reverted=revert.source if revert else None, actions=actions)


def _in_effect(revert: Revert, reverts: Sequence[Revert]) -> bool:
    """False for a revert that was itself reverted."""
    return not any(revert.action.source.startswith(other.commit) and _in_effect(other, reverts) for other in reverts)


def _reverts(repository: Repository, history: History, head: str) -> list[Revert]:
    """Those since the first round, newest first."""
    if (since := history.first_day()) is None:
        return []
    fields = "--format=%H%n%an%n%aI%n%B"
    log = repository.git("log", "-z", f"--since={since}", "--grep=^This reverts commit ", fields, head, "--")
    found = []
    for commit, person, at, message in (entry.split("\n", 3) for entry in log.split("\0") if entry):
        why = _REVERTS.sub("", re.sub(r'\ARevert ".*', "", message)).strip()
        action = Action(kind="revert", person=person, text=why, source=commit, at=datetime.fromisoformat(at))
        found += [(action, reverted) for reverted in _REVERTS.findall(message)]
    trailers = (_TRAILER.search(content or b"") for content in repository.read_objects([name for _, name in found]))
    return [
        Revert(*pair, trailer[1].decode() if trailer else None) for pair, trailer in zip(found, trailers, strict=True)
    ]
