"""Shows a round on its pull request: the body, the review, the label and the gate's status."""

from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field

from ecdysis_bot.common.progress import log
from ecdysis_bot.github.commands import Commands
from ecdysis_bot.github.comments import Comments, pack
from ecdysis_bot.github.origin import Origin
from ecdysis_bot.github.pulls import Pull, Pulls
from ecdysis_bot.github.refusals import Refused
from ecdysis_bot.record.round import PullRequest, Round
from ecdysis_bot.report import markdown, wording
from ecdysis_bot.report.text import inert, quoted


@dataclass
class Display:
    origin: Origin
    pulls: Pulls
    comments: Comments
    commands: Commands
    same_inputs: Callable[[str, str], bool]
    _stages: dict[str, object] = field(default_factory=dict)

    def open(self, record: Round) -> Round:
        """For a round whose branch is on origin."""
        pull = self.pulls.open(record.branch, record.base_branch, markdown.title(record), markdown.summary(record))
        log.info("Opened %s", pull.url)
        self.comments.expect_none(pull)
        self._stages[record.id] = _stage(record)
        return record.replace(pull_request=PullRequest(number=pull.number, url=pull.url))

    def show(self, record: Round, number: int) -> None:
        pull = self.pulls.last_seen(number)
        # A round that is over gets closed even by a token that cannot set statuses, such as a rollback's.
        with suppress(Refused) if record.finished else nullcontext():
            self.status(record, record.pushed)
        self._review(record, pull)
        if record.finished and (pull.open or record.status != "merged"):
            self.comments.put(pull, "outcome", _outcome(record))
        if record.reverted:
            self.note_revert(record, f"{record.reverted} undid this change.")
        # Costs and trials change at every save, and are not worth an edit by themselves.
        if record.finished or self._stages.get(record.id) != _stage(record):
            title = markdown.title(record) if record.spec else pull.title
            self.pulls.describe(number, title, markdown.summary(record), close=record.finished)
            self._stages[record.id] = _stage(record)
        # That a new round is running goes without saying, and is not worth the calls.
        if (label := _label(record)) != "ecdysis:running" or "ecdysis:waiting" in pull.labels:
            self.pulls.label(number, label)
        if record.waiting_for in ("spec_approval", "merge_approval"):
            self.commands.ask(record, pull, "spec" if record.waiting_for == "spec_approval" else "merge")

    def status(self, record: Round, commit: str | None) -> None:
        if commit and record.pull_request and (state := self._state(record)):
            self.pulls.set_status(commit, *state, record.pull_request.url)

    def note_revert(self, record: Round, news: str) -> None:
        reverts = [action for action in record.actions if action.kind == "revert"]
        if reverts and reverts[-1].text:
            news += f"\n\n{inert(reverts[-1].person)} wrote:\n\n{quoted(reverts[-1].text[:5000])}"
        if record.pull_request:
            pull = self.pulls.last_seen(record.pull_request.number)
            self.comments.put(pull, f"revert-{len(reverts)}", f"**Rollback.** {news}")

    def _state(self, record: Round) -> tuple[str, str] | None:
        """Green only while merging the head would land what was scored."""
        won = record.verdict if record.verdict and record.verdict.outcome == "better" else None
        if record.finished and (record.status != "merged" or record.landed_unscored):
            return "failure", markdown.headline(record)
        if won and (record.merged or self.same_inputs(record.base, self.origin.head)):
            return "success", f"Scores better: {wording.scores(won)}"
        if record.status == "error":
            return "error", "The round stopped with an error. The next run takes it up."
        if record.candidate or record.waiting_for == "spec_approval":
            return "pending", "Not yet scored on the present base"
        return None

    def _review(self, record: Round, pull: Pull) -> None:
        if not record.spec and not record.finished:  # It is being revised.
            return
        parts = {f"review-{n}": text for n, text in enumerate(pack(markdown.review_sections(record)), 1)}
        posted = (comment.key for comment in self.comments.last_seen(pull))
        spare = {key: "The review no longer needs this comment." for key in posted if key and key.startswith("review-")}
        for key, text in (spare | parts).items():
            self.comments.put(pull, key, text)


def _stage(record: Round) -> object:
    return record.status, record.waiting_for, record.reason, record.spec, record.actions


def _label(record: Round) -> str:
    if record.reverted:
        return "ecdysis:reverted"
    if record.finished:
        return f"ecdysis:{record.status if record.status in ('merged', 'rejected') else 'inconclusive'}"
    return "ecdysis:running" if record.waiting_for == "next_run" and record.status != "error" else "ecdysis:waiting"


def _outcome(record: Round) -> str:
    landed = f" The change is on the base as {record.merged}." if record.merged else ""
    return f"**{markdown.headline(record)}.** {inert(record.public().reason, 1500)}{landed}"
