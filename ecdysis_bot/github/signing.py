"""Commits signed by GitHub, which signs what an App or the Actions token creates through the API."""

from ecdysis_bot.github.connection import Connection
from ecdysis_bot.repo.repository import Repository


def signed_copy(connection: Connection, repository: Repository, commit: str) -> str:
    """A signed commit with the same tree, parents and message, or else `commit`. Its tree must be on origin."""
    tree, parents, message = repository.git("log", "-1", "--format=%T%n%P%n%B", commit).split("\n", 2)
    # Naming an author or a committer would leave it unsigned.
    fields = {"tree": tree, "parents": parents.split(), "message": connection.secrets.scrub(message)}
    made = connection.optional(lambda: connection.send("POST", "git/commits", fields))
    if not made or not made["verification"]["verified"]:
        return commit
    connection.remote.download({"signed": made["sha"]})
    is_copy = repository.git("log", "-1", "--format=%T %P", made["sha"]) == f"{tree} {parents}"
    return str(made["sha"]) if is_copy else commit


def is_signed(repository: Repository, commit: str) -> bool:
    return "\ngpgsig" in repository.git("cat-file", "commit", commit).partition("\n\n")[0]
