"""Where the workflows install the bot from: a git URL and a commit, never a name on a package index."""

import json
import re
from importlib import metadata
from pathlib import Path
from urllib.parse import unquote, urlsplit

from ecdysis_bot.common.errors import UsageError
from ecdysis_bot.repo.command import GitError, git_text

PINNED = r"^(https?|file)://[A-Za-z0-9._~%:/+-]+@[0-9a-f]{40}$"
"""Both Python and the workflows' shell read this pattern. It leaves no room for a user name or password."""


def find_source(given: str | None = None) -> str | None:
    """`URL@SHA`: the one given, else the one this copy was installed from, else None."""
    if given is None:
        return origin_of(metadata.distribution("ecdysis-bot"))
    url, _, commit = given.rpartition("@")
    if source := _pinned(url, commit):
        return source
    raise UsageError(
        "--source must be a git URL and a full 40-digit commit id, as in https://github.com/OWNER/ecdysis-bot@SHA. "
        "A branch or a tag can be moved; `git rev-parse NAME` prints its commit."
    )


def origin_of(distribution: metadata.Distribution) -> str | None:
    """Installers record where a package came from in `direct_url.json`, unless it was an index."""
    origin = json.loads(distribution.read_text("direct_url.json") or "{}")
    source = None
    if "vcs_info" in origin:
        source = _pinned(origin["url"], origin["vcs_info"]["commit_id"])
    elif "dir_info" in origin:
        source = _pushed_commit(Path(unquote(urlsplit(origin["url"]).path)))
    # A runner cannot reach this machine's disk.
    return source if source and not source.startswith("file:") else None


def _pushed_commit(checkout: Path) -> str | None:
    if not (checkout / ".git").exists():
        return None
    try:
        if git_text(checkout, "for-each-ref", "--contains", "HEAD", "refs/remotes/origin"):
            return _pinned(git_text(checkout, "config", "remote.origin.url"), git_text(checkout, "rev-parse", "HEAD"))
    except GitError:
        pass
    return None


def _pinned(url: str, commit: str) -> str | None:
    """A runner has no SSH key, so SSH addresses become HTTPS. Credentials are dropped."""
    url = re.sub(r"://[^/]*@", "://", url.removeprefix("git+"))
    url = re.sub(r"^ssh://([^/:]+)(?::\d+)?/", r"https://\1/", url)
    url = re.sub(r"^[\w.-]+@([^/:]+):/?", r"https://\1/", url)
    source = f"{url}@{commit.lower()}"
    return source if re.fullmatch(PINNED, source) else None
