"""`/ecdysis` commands, and the questions that an approval answers."""

import hashlib
import re
from functools import cache
from typing import Literal

from ecdysis_bot.github.comments import Comment, Comments
from ecdysis_bot.github.connection import Connection
from ecdysis_bot.github.pulls import Pull
from ecdysis_bot.github.refusals import Refused
from ecdysis_bot.record.round import Action, Round
from ecdysis_bot.report.text import inert

Stage = Literal["spec", "merge"]

_COMMAND = re.compile(
    r"^ {0,3}/ecdysis(?:\s+(\S+?)[.,:!]?(?:\s+(.*))?)?\s*\Z", re.DOTALL | re.IGNORECASE | re.MULTILINE
)
# On a line that is not a quotation, and not as a part of a path or an address.
_NO_APPROVAL = re.compile(
    r"^(?! {0,3}>).*(?<![\w/])/ ?ecdysis(?![./]\w|\W*(?:approve|compare)\b)", re.IGNORECASE | re.MULTILINE
)
_HOLDING = "The round waits for a clear command. `/ecdysis approve` lets it go on."
_USAGE = "The commands are `/ecdysis approve`, `/ecdysis revise WHAT TO CHANGE` and `/ecdysis reject WHY`."


def subject(record: Round, stage: Stage) -> str:
    """Names what is up for approval. A change keeps its name when it is carried over to a newer base."""
    revisions = sum(action.kind == "revise" for action in record.actions)
    thing = record.spec if stage == "spec" else record.change_id or record.candidate
    return f"{stage}-{hashlib.sha256(ascii((revisions, thing)).encode()).hexdigest()[:16]}"


def is_approved(record: Round, stage: Stage) -> bool:
    wanted = subject(record, stage)
    return any(action.kind == "approve" and action.subject == wanted for action in record.actions)


class Commands:
    """An approval answers the bot's latest question above it, so it never holds for something that came later."""

    def __init__(self, connection: Connection, comments: Comments) -> None:
        self._connection, self._comments = connection, comments
        self.may_write = cache(self._has_write_access)

    def ask(self, record: Round, pull: Pull, stage: Stage) -> None:
        asked = _questions(self._comments.last_seen(pull))
        if asked[-1:] != [subject(record, stage)]:
            text = f"**Waiting for a person.** {inert(record.reason)}\n\n{_USAGE}"
            self._comments.put(pull, f"ask-{len(asked) + 1}-{subject(record, stage)}", text)

    def sync(self, record: Round, pull: Pull) -> Round:
        comments = list(self._comments.read(pull))
        synced = {action.source for action in record.actions}
        for position, comment in enumerate(comments):
            if record.finished or not self._addresses_bot(comment):
                continue
            source, asked = _source(pull, comment), _questions(comments[:position])
            verb, text = _command(comment)
            if _is_doubtful(comment) and not any(self._settles(later, comment) for later in comments[position + 1 :]):
                key = f"hold-{comment.id}-{comment.updated.timestamp():.0f}"
                self._comments.put(pull, key, f"To {inert(comment.author)}: {_objection(comment)} {_HOLDING}")
            elif source in synced:
                continue
            elif objection := _objection(comment) or _too_early(verb, comments[:position]):
                self._comments.put(pull, f"reply-{comment.id}", f"To {inert(comment.author)}: {objection}")
            else:
                answered = asked[-1] if verb == "approve" and asked else ""
                action = Action.model_validate(
                    {"kind": verb, "person": comment.author, "text": text, "source": source, "subject": answered}
                )
                record = _obeyed(record.replace(actions=(*record.actions, action)), action)
        return record

    def is_held(self, record: Round, pull: Pull) -> bool:
        """The bot's reply marks the hold, so it outlasts a further edit of the comment, or its deletion."""
        obeyed = {action.source for action in record.actions}
        for comment in reversed(self._comments.last_seen(pull)):
            if _source(pull, comment) in obeyed:
                return False
            if _is_hold(comment):
                return True
        return False

    def _addresses_bot(self, comment: Comment) -> bool:
        meant = _COMMAND.search(comment.body) or _is_doubtful(comment)
        return bool(meant) and not comment.key and self.may_write(comment.author)

    def _settles(self, later: Comment, doubtful: Comment) -> bool:
        in_time = not doubtful.edited or later.created > doubtful.updated
        return in_time and not _objection(later) and self._addresses_bot(later)

    def _has_write_access(self, login: str) -> bool:
        """A comment's `author_association` is a relationship, not a right."""
        try:
            return bool(login) and self._connection.call(
                "ask who has write access",
                "metadata: read",
                lambda: self._connection.repo.get_collaborator_permission(login),
            ) in ("admin", "maintain", "write", "owner")
        except Refused as refusal:
            if refusal.status == 404:  # An App, or an account that is gone.
                return False
            raise


def _questions(comments: list[Comment]) -> list[str]:
    return [comment.key.split("-", 2)[2] for comment in comments if comment.key and comment.key.startswith("ask-")]


def _source(pull: Pull, comment: Comment) -> str:
    return f"{pull.url}#issuecomment-{comment.id}"


def _command(comment: Comment) -> tuple[str, str]:
    found = _COMMAND.search(comment.body)
    return ((found[1] or "").lower(), (found[2] or "").strip()) if found else ("", "")


def _is_hold(comment: Comment) -> bool:
    return bool(comment.key and comment.key.startswith("hold-"))


def _is_doubtful(comment: Comment) -> bool:
    """It does not count as a command, and may be meant to stop the round."""
    return bool(_objection(comment) and _NO_APPROVAL.search(comment.body))


def _objection(comment: Comment) -> str | None:
    verb, text = _command(comment)
    if comment.edited:  # Others can edit a comment, and an edit can move an approval back in time.
        return "an edited comment does not count as a command. Please write a new one."
    if verb and not _COMMAND.match(comment.body.lstrip()):  # It may be an example, or a part of pasted text.
        return "a command counts only at the start of a comment. Please write it in one of its own."
    if verb == "compare":
        return "`/ecdysis compare` is for people's own pull requests. A round's verdict appears in its description."
    if verb == "reject" or (verb == "revise" and text) or (verb == "approve" and not _NO_APPROVAL.search(comment.body)):
        return None
    return f"that was not understood. {_USAGE}"


def _too_early(verb: str, earlier: list[Comment]) -> str | None:
    if verb == "approve" and not _questions(earlier) and not any(map(_is_hold, earlier)):
        return "nothing was waiting for approval yet. The bot asks here when something is."
    return None


def _obeyed(record: Round, action: Action) -> Round:
    if action.kind == "reject":
        return record.ended("rejected", f"{action.person} rejected it" + (f": {action.text}" if action.text else "."))
    return record.without_spec() if action.kind == "revise" else record
