"""`/ecdysis compare` on a person's pull request: whether a comment counts, and which commit it means."""

import re
from datetime import datetime, timedelta
from functools import partial

from ecdysis_bot.common.errors import EcdysisError
from ecdysis_bot.github.commands import Commands
from ecdysis_bot.github.comments import Comment, Comments
from ecdysis_bot.github.connection import Connection
from ecdysis_bot.github.pulls import Pulls
from ecdysis_bot.repo.repository import Repository

TIME_TO_NOTICE = timedelta(minutes=1)
"""Someone else's push may arrive while the comment is being typed."""

_COMMAND = re.compile(r"\s*/ecdysis\s+compare\b(.*)", re.IGNORECASE)
_NAME_IT = "Comment `/ecdysis compare COMMIT` with the full 40-digit id of the commit that you have read."


class Declined(EcdysisError):
    """The message is Markdown for the commenter, and holds no outside text."""


class CompareCommand:
    def __init__(self, connection: Connection, repository: Repository, number: int, comment_id: int, key: str) -> None:
        """`key` marks the bot's answer."""
        self._connection, self._repository, self._comment_id, self._key = connection, repository, comment_id, key
        self._comments = Comments(connection)
        # On a round the pull request's author is the bot. Here that person's comments must not pass for answers.
        self._pull = Pulls(connection).read(number).replace(author=connection.login)

    def unanswered(self) -> Comment | None:
        """The comment, if it is this command from someone with write access and has no answer yet."""
        comments = self._comments.read(self._pull)
        comment = next((each for each in comments if each.id == self._comment_id), None)
        if not comment or not _COMMAND.match(comment.body) or any(each.key == self._key for each in comments):
            return None
        return comment if Commands(self._connection, self._comments).may_write(comment.author) else None

    def answer(self, text: str) -> None:
        """A later answer replaces an earlier one."""
        self._comments.put(self._pull, self._key, text)

    def commit(self, comment: Comment, base_branch: str) -> str:
        """The commit that the commenter saw, fetched from the pull request's branch on origin."""
        pull = self._pull
        if comment.edited:
            raise Declined("An edited comment does not count as a command. Please write a new one.")
        if not pull.own_branch:
            raise Declined("Code from a fork is never run. Once you have read it, open it from a branch here.")
        if not pull.open:
            raise Declined("This pull request is closed.")
        if pull.base_branch != base_branch:
            raise Declined("Only a pull request into the branch that the bot trains is compared.")
        ref = f"refs/heads/{pull.own_branch}"
        if not (head := self._connection.remote.fetch(ref).get(ref)):
            raise Declined("This pull request's branch is gone.")
        if not (named := _argument(comment)):
            if not self._saw(comment, ref, head):
                raise Declined(f"The branch may have changed since you looked at it. {_NAME_IT}")
            return head
        # A commit that is pushed later can be made to fit a short id.
        if not re.fullmatch(r"[0-9a-f]{40}", named):
            raise Declined(f"That was not understood. {_NAME_IT}")
        if not self._repository.is_ancestor(named, head):
            raise Declined(f"{named} is not on this pull request's branch. {_NAME_IT}")
        return named

    def _saw(self, comment: Comment, ref: str, head: str) -> bool:
        """By the server's log of pushes. A commit's own dates are whatever its author likes."""
        log = self._connection.optional(partial(self._connection.send, "GET", "activity", ref=ref, per_page=1))
        if not log or (log[0]["ref"], log[0]["after"]) != (ref, head):
            return False
        own_push = (log[0]["actor"] or {}).get("login") == comment.author
        age = comment.created - datetime.fromisoformat(log[0]["timestamp"])
        return age > (timedelta() if own_push else TIME_TO_NOTICE)


def _argument(comment: Comment) -> str:
    """All that follows the command, on any line: a commit id that was overlooked would let another commit run."""
    return _COMMAND.sub(r"\1", comment.body, count=1).strip().strip("`").lower()
