"""Which rounds are private: their records would give away commits that have not been pushed."""

from collections.abc import Callable, Collection, Iterable, Sequence

from ecdysis_bot.record.round import Round
from ecdysis_bot.repo.repository import BOT_EMAIL, GitError, Repository


def named_commits(record: Round) -> list[str]:
    """The record's commits that may be unpushed. Those of a GitHub round or a revert's pull request are on origin."""
    own = (record.base, record.merged) if record.backend == "local" else ()
    reverts = (action.source for action in record.actions if action.kind == "revert" and not action.subject)
    return [commit for commit in (*own, record.reverted, *reverts) if commit]


def private_rounds(
    repository: Repository,
    records: Sequence[Round],
    pushed: Callable[[], Sequence[str]],
    excused: Callable[[list[str]], Collection[str]] = lambda _: (),
) -> set[str]:
    """`pushed` gives the tips that others have. `excused` picks those of the bot's commits that give nothing away."""
    if not (named := list({commit for record in records for commit in named_commits(record)})):
        return set()
    tips = pushed()
    # A commit that is gone may never have been pushed.
    private = {commit for commit, found in zip(named, repository.read_objects(named), strict=True) if found is None}
    unpushed = _log(repository, [*named, *(f"^{tip}" for tip in tips)], "--topo-order", "--format=%H%x00%ae%x00%P")
    rows = [row.split("\0") for row in unpushed]
    harmless = excused([commit for commit, author, _ in rows if author == BOT_EMAIL])
    for commit, _, parents in reversed(rows):
        if commit not in harmless or not private.isdisjoint(parents.split()):
            private.add(commit)

    def is_private(record: Round) -> bool:
        if (given_away := private.intersection(named_commits(record))) != {record.merged}:
            return bool(given_away)
        # A rebase before the push makes a copy, which keeps the trailer.
        trailer = f"--grep=^Ecdysis-Round: {record.id}$"
        return not _log(repository, [*tips, f"^{record.base}"], "-1", "--format=%H", trailer)

    return {record.id for record in records if is_private(record)}


def was_rebased_onto(repository: Repository, record: Round, base: str) -> bool:
    """Whether `base` has the change of every commit that the round was built on, or that undid it."""
    try:
        return not any("+" in repository.git("cherry", base, commit) for commit in named_commits(record))
    except GitError:
        return False


def _log(repository: Repository, revisions: Iterable[str], *flags: str) -> list[str]:
    listing = "".join(f"{revision}\n" for revision in revisions).encode()
    # Unlike `git log`, this does not fall back on HEAD when every revision is missing.
    rows = repository.git("rev-list", "--ignore-missing", "--stdin", *flags, stdin=listing).splitlines()
    return [row for row in rows if not row.startswith("commit ")]
