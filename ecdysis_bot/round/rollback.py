"""Undoing a merged round, as `git revert` would, with the reason kept for later rounds."""

from ecdysis_bot.common.errors import EcdysisError, UsageError
from ecdysis_bot.record.round import Action, Round
from ecdysis_bot.repo.backend import Backend, BaseMoved
from ecdysis_bot.repo.history import History
from ecdysis_bot.repo.merges import before_landing, landed_commit, unrecorded_reverts
from ecdysis_bot.repo.repository import Repository
from ecdysis_bot.report.commit import revert_message


def roll_back(repository: Repository, history: History, backend: Backend, round_id: str | None, reason: str) -> Round:
    """Without an id, the latest merged round that still stands."""
    while True:
        head = backend.head()
        for noticed in unrecorded_reverts(repository, history, head):
            backend.save(noticed)
        record = history.get(round_id) if round_id else _latest(repository, history, head)
        merged = _standing_merge(repository, record, head)
        record = record.replace(merged=merged)
        tree = repository.transplant(merged, before_landing(repository, record), head)
        if tree is None:
            raise EcdysisError(_conflict(repository, history, record, head))
        revert = repository.commit_tree(tree, [head], revert_message(record, reason))
        action = Action(kind="revert", person=repository.person(), text=reason, source=revert)
        try:
            return backend.save(backend.undo(record.replace(actions=(*record.actions, action)), head, revert, reason))
        except BaseMoved:
            continue


def _latest(repository: Repository, history: History, head: str) -> Round:
    for record in history.rounds():
        if not record.reverted and record.folder == repository.folder and _on_base(repository, record, head):
            return record
    raise EcdysisError("There is no merged round to roll back on this branch. `ecdysis-bot log` lists the rounds.")


def _standing_merge(repository: Repository, record: Round, head: str) -> str:
    if not record.merged:
        raise UsageError(
            f"Round {record.id} did not merge (its status is {record.status}), so there is nothing to undo."
        )
    if record.reverted:
        raise UsageError(f"Round {record.id} was already reverted, in {record.reverted[:7]}.")
    if not (merged := _on_base(repository, record, head)):
        raise UsageError(
            f"Round {record.id} is not on this branch. It merged into `{record.base_branch}`; give --base."
        )
    return merged


def _on_base(repository: Repository, record: Round, head: str) -> str | None:
    """The round's commit, or the copy that a rebase made of it."""
    if not record.merged or repository.is_ancestor(record.merged, head):
        return record.merged
    return landed_commit(repository, record, head)


def _conflict(repository: Repository, history: History, record: Round, head: str) -> str:
    later = repository.commits_touching(str(record.merged), head, record.files)
    rounds = [other for other in history.containing(*later) if other.merged in later and not other.reverted]
    by_hand = f"run `git revert {record.merged}` and resolve the conflict"
    if rounds:
        ids = ", ".join(other.id for other in rounds)
        advice = f"Later rounds changed the same files: {ids}. Roll those back first, in this order, or {by_hand}."
    else:
        advice = f"Later commits changed the same lines ({', '.join(c[:7] for c in later[:5])}); {by_hand}."
    return f"Rolling back round {record.id} conflicts, so nothing was changed. {advice}"
