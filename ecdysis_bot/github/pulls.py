"""Pull requests, their labels and the gate's commit status. Nothing is written that is already so."""

import time
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

from github.PullRequest import PullRequest

from ecdysis_bot.common.frozen import Frozen
from ecdysis_bot.common.progress import log
from ecdysis_bot.github.connection import Connection
from ecdysis_bot.github.refusals import Refused

STATUS_CONTEXT = "ecdysis/gate"
WRITE = "pull-requests: write"
LABELS = {
    "ecdysis:running": "c5def5",
    "ecdysis:waiting": "fbca04",
    "ecdysis:merged": "0e8a16",
    "ecdysis:rejected": "d93f0b",
    "ecdysis:inconclusive": "cccccc",
    "ecdysis:reverted": "5319e7",
}
_POLLS = (0.5, 1, 1.5, 2, 3, 4)
"""Seconds between looks while the server catches up with a push."""


class Pull(Frozen):
    number: int
    node_id: str
    url: str
    author: str
    title: str
    body: str
    labels: tuple[str, ...]
    open: bool
    base_branch: str
    head: str
    own_branch: str | None
    """The head's branch, or None if it is in a fork."""
    merged: bool
    merge_commit: str | None
    merged_by: str
    merge_state: str
    """Whether GitHub would merge it without a bypass, such as `clean` or `blocked`."""


def _own_branch(pull: PullRequest) -> str | None:
    """A fork that was deleted has no repository."""
    head, base = (side.raw_data.get("repo") for side in (pull.head, pull.base))
    return pull.head.ref if head and base and head["id"] == base["id"] else None


class Pulls:
    def __init__(self, connection: Connection) -> None:
        self._connection, self._call = connection, connection.call
        self._seen: dict[int, Pull] = {}
        self._statuses: dict[str, str | None] = {}

    def read(self, number: int) -> Pull:
        return self._note(self._call(f"read pull request {number}", WRITE, self._handle(number).complete))

    def last_seen(self, number: int) -> Pull:
        return self._seen.get(number) or self.read(number)

    def wait(self, number: int, condition: Callable[[Pull], bool]) -> Pull:
        """The pull request once the condition holds, or as it is when patience runs out."""
        for pause in _POLLS:
            if condition(pull := self.read(number)):
                return pull
            time.sleep(pause)
        return self.read(number)

    def find(self, branch: str) -> Pull | None:
        """The branch's latest pull request, open or not."""
        head = f"{self._connection.name.split('/')[0]}:{branch}"
        listing = partial(self._connection.repo.get_pulls, state="all", head=head)
        found = self._call("list pull requests", WRITE, lambda: list(listing()))
        numbers = [pull.number for pull in found if branch in (pull.head.ref, pull.head.label)]
        return self.read(max(numbers)) if numbers else None

    def open(self, branch: str, base_branch: str, title: str, body: str) -> Pull:
        title, body = map(self._connection.secrets.scrub, (title, body))

        def create() -> Pull:
            return self._note(self._connection.repo.create_pull(base_branch, branch, title=title, body=body))

        def already() -> Pull | None:
            return pull if (pull := self.find(branch)) and pull.open else None

        return self._call("open a pull request", WRITE, create, already)

    def describe(self, number: int, title: str, body: str, *, close: bool = False) -> None:
        pull, handle = self.last_seen(number), self._handle(number)
        title, body = map(self._connection.secrets.scrub, (title, body))
        changes: dict[str, Any] = {"title": title} if title != pull.title else {}
        changes |= {"body": body} if body.strip() != pull.body.strip() else {}
        changes |= {"state": "closed"} if close and pull.open else {}
        if changes:
            self._call(f"update pull request {number}", WRITE, partial(handle.edit, **changes))
            self._note(handle)

    def approvals(self, number: int) -> int:
        """At most this many count: GitHub also asks who gave them."""
        reviews = self._call("read the reviews", WRITE, lambda: list(self._handle(number).get_reviews()))
        latest = {review.user.login: review.state for review in reviews if review.user and review.state != "COMMENTED"}
        return sum(state == "APPROVED" for state in latest.values())

    def merge(self, pull: Pull, message: str, method: str, *, bypass: bool) -> str:
        """The commit that the server made. It checks the branch's rules, and that the head is still the same."""
        title, _, body = self._connection.secrets.scrub(message).partition("\n\n")
        fields = {"commit_title": title, "commit_message": body, "merge_method": method, "sha": pull.head}
        call = partial(self._call, f"merge pull request {pull.number}", "contents: write")
        send, path = self._connection.send, f"pulls/{pull.number}/merge"
        try:
            # Only this endpoint can be told to use no bypass.
            only_async = {"merge_action": "direct_merge", "bypass_rules": bypass}
            answer = call(partial(send, "PUT", f"{path}-async", fields | only_async))
        except Refused as refusal:
            if refusal.status != 404:  # Enterprise Server lacks it.
                raise
            return str(call(partial(send, "PUT", path, fields))["sha"])
        for pause in _POLLS:
            if answer["status"] == "pending":
                time.sleep(pause)
                answer = call(partial(send, "GET", f"{path}-async/{answer['details']['uuid']}"))
        if answer["status"] != "merged":
            raise Refused(f"GitHub did not merge pull request {pull.number}.", 405, answer["details"]["message"])
        return str(answer["details"]["sha"])

    def label(self, number: int, name: str) -> None:
        """Swap the bot's label and keep people's. Labels are a convenience, so a refusal stops nothing."""
        pull = self.last_seen(number)
        wanted = (*(other for other in pull.labels if other not in LABELS), name)
        if set(wanted) == set(pull.labels):
            return
        repo = self._connection.repo
        # PyGithub's `set_labels` sends a bare list, which GitHub's API description no longer allows.
        url = f"{repo.url}/issues/{number}/labels"
        put = partial(repo.requester.requestJsonAndCheck, "PUT", url, input={"labels": wanted})
        try:
            if name not in self._existing_labels:
                self._existing_labels.add(name)
                self._call("create a label", "issues: write", lambda: repo.create_label(name, LABELS[name]))
            self._call("label the pull request", WRITE, put)
        except Refused as refusal:
            log.warning("%s", refusal)
        self._seen[number] = pull.replace(labels=wanted)

    def expect_no_status(self, commit: str) -> None:
        self._statuses.setdefault(commit, None)

    def set_status(self, commit: str, state: str, description: str, url: str) -> None:
        """No two states share a description, so that tells whether the status has to change."""
        handle, description = self._connection.repo.get_commit(commit), description[:140]
        if commit not in self._statuses:
            latest = self._connection.optional(lambda: handle.get_combined_status().raw_data["statuses"]) or []
            self._statuses[commit] = next((s["description"] for s in latest if s["context"] == STATUS_CONTEXT), None)
        if self._statuses[commit] != description:
            create = partial(handle.create_status, state, url, description, STATUS_CONTEXT)
            self._call(f"set the status {STATUS_CONTEXT}", "statuses: write", create)
            self._statuses[commit] = description

    @cached_property
    def _existing_labels(self) -> set[str]:
        return self._call("list labels", WRITE, lambda: {label.name for label in self._connection.repo.get_labels()})

    def _handle(self, number: int) -> PullRequest:
        return self._connection.repo.get_pull(number)

    def _note(self, pull: PullRequest) -> Pull:
        self._seen[pull.number] = Pull(
            number=pull.number,
            node_id=pull.node_id or "",
            url=pull.html_url,
            author=pull.user.login,
            title=pull.title,
            body=pull.body or "",
            labels=tuple(label.name for label in pull.labels or ()),
            open=pull.state == "open",
            base_branch=pull.base.ref,
            head=pull.head.sha,
            own_branch=_own_branch(pull),
            merged=bool(pull.merged),
            merge_commit=pull.merge_commit_sha if pull.merged else None,
            merged_by=pull.merged_by.login if pull.merged_by else "",
            merge_state=pull.mergeable_state or "",
        )
        return self._seen[pull.number]
