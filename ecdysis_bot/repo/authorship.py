"""Which lines of a commit came from the bot's rounds."""

from collections import Counter

from ecdysis_bot.repo.command import git_bytes
from ecdysis_bot.repo.repository import Repository

# A person who merges a round's pull request keeps the candidate's message, which has no trailer.
_ROUNDS = ("--grep=^Ecdysis-Round: ", "--grep=^This is the candidate of round ")


def lines_by_rounds(repository: Repository, commit: str) -> set[str]:
    """Without their indentation. A line that a round only moved is not among them."""
    flags = ("-p", "-U0", "--format=", "--no-color", "--no-ext-diff", "--no-textconv", "--text", *_ROUNDS)
    log = git_bytes(repository.root, "log", *flags, commit, "--").decode(errors="replace").splitlines()
    added, removed = (Counter(line[1:].strip() for line in log if line.startswith(sign)) for sign in "+-")
    return set(added - removed)
