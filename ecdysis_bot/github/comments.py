"""A pull request's comments. The bot finds its own by a hidden marker together with the author."""

import re
from collections.abc import Iterable
from datetime import datetime
from functools import partial

from github.IssueComment import IssueComment

from ecdysis_bot.common.frozen import Frozen
from ecdysis_bot.github.connection import Connection
from ecdysis_bot.github.pulls import WRITE, Pull

COMMENT_LIMIT = 60_000
"""GitHub takes 65,536 characters."""

_MARKER = re.compile(r"<!-- ecdysis:([\w-]+) -->")


class Comment(Frozen):
    id: int
    author: str
    body: str
    created: datetime
    updated: datetime
    key: str | None
    """What its marker says, if the bot wrote it."""

    @property
    def edited(self) -> bool:
        return self.updated != self.created


def pack(sections: Iterable[str]) -> list[str]:
    """As few comments as hold the sections whole and in order."""
    bodies: list[str] = []
    for section in sections:
        if bodies and len(bodies[-1]) + len(section) < COMMENT_LIMIT:
            bodies[-1] += f"\n\n{section}"
        else:
            bodies.append(section)
    return bodies


class Comments:
    def __init__(self, connection: Connection) -> None:
        self._connection, self._call = connection, connection.call
        self._seen: dict[int, list[Comment]] = {}

    def read(self, pull: Pull) -> list[Comment]:
        """Oldest first."""
        issue = self._connection.repo.get_issue(pull.number)
        found = self._call("read comments", WRITE, lambda: list(issue.get_comments()))
        self._seen[pull.number] = sorted((self._parse(pull, each) for each in found), key=lambda each: each.id)
        return self._seen[pull.number]

    def last_seen(self, pull: Pull) -> list[Comment]:
        return self._seen[pull.number] if pull.number in self._seen else self.read(pull)

    def expect_none(self, pull: Pull) -> None:
        self._seen[pull.number] = []

    def put(self, pull: Pull, key: str, text: str) -> None:
        """Post the bot's comment with this key, or edit it if it says something else."""
        body = f"<!-- ecdysis:{key} -->\n{self._connection.secrets.scrub(text)}".rstrip()
        issue = self._connection.repo.get_issue(pull.number)

        def create() -> Comment:
            comment = self._parse(pull, issue.create_comment(body), ours=True)
            self._seen[pull.number].append(comment)
            return comment

        if not (old := _with_key(self.last_seen(pull), key)):
            self._call("comment on the pull request", WRITE, create, lambda: _with_key(self.read(pull), key))
        elif old.body.rstrip() != body:
            self._call("edit its comment", WRITE, partial(issue.get_comment(old.id).edit, body))
            self._seen[pull.number] = [c.replace(body=body) if c is old else c for c in self._seen[pull.number]]

    def _parse(self, pull: Pull, comment: IssueComment, *, ours: bool = False) -> Comment:
        author, body = comment.user.login if comment.user else "", comment.body or ""
        marker = _MARKER.match(body)
        # A round can be opened with one token and go on with another.
        ours = bool(marker) and (ours or author == pull.author or author == self._connection.login)
        key = marker[1] if marker and ours else None
        return Comment(
            id=comment.id, author=author, body=body, created=comment.created_at, updated=comment.updated_at, key=key
        )


def _with_key(comments: list[Comment], key: str) -> Comment | None:
    return next((comment for comment in comments if comment.key == key), None)
