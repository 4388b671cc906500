"""What a round's branch should hold. The bot replaces its own commits there, and only ever adds to a person's."""

from ecdysis_bot.record.round import Action, Round
from ecdysis_bot.repo.repository import GitError, Repository
from ecdysis_bot.report.commit import candidate_message
from ecdysis_bot.secrets import Secrets


def pushes(record: Round) -> list[Action]:
    """Each has the tip that a person left as its `source`, and the commit they built on as its `subject`."""
    return [action for action in record.actions if action.kind == "push"]


class Branches:
    def __init__(self, repository: Repository, secrets: Secrets) -> None:
        self._repository, self._secrets = repository, secrets

    def note_push(self, record: Round, tip: str | None, head: str) -> Round:
        """Note a person's push. Once there is a candidate, their commit takes its place."""
        if not tip or tip in (record.pushed, record.candidate) or self.is_ours(record, tip, head):
            return record.replace(pushed=tip or record.pushed)
        base = self._merge_base(head, tip)
        if base is None:
            return record.ended("rejected", "Someone pushed commits that have nothing in common with the base.")
        if self._adds_secret(base, tip):
            return record.ended(
                "rejected", "A commit pushed to the branch holds a secret. Replace the secret, and delete the branch."
            )
        earlier = (each for each in (record.candidate, record.pushed) if each and each != base)
        built_on = next((each for each in earlier if self._repository.is_ancestor(each, tip)), base)
        person = self._repository.git("log", "-1", "--format=%cn", tip)
        action = Action(kind="push", person=person, source=tip, subject=built_on)
        record = record.replace(pushed=tip, actions=(*record.actions, action))
        return self._with_candidate(record, tip, base) if record.candidate else record

    def keep_pushes(self, record: Round, tip: str, head: str, *, just_edited: bool) -> Round:
        """Rebuild a candidate that the bot made, or carried over, so that it comes after what people pushed."""
        repository, candidate = self._repository, record.candidate
        if not (candidate and pushes(record)) or self.is_landing(record, candidate):
            return record
        if not repository.is_ancestor(theirs := pushes(record)[-1].source, tip):
            tip = theirs  # The branch was squashed for a landing that did not happen.
        if repository.is_ancestor(tip, candidate):
            return record
        for push in pushes(record) if just_edited else ():
            if (tree := repository.transplant(push.subject, push.source, candidate)) is None:
                return self._give_way(record, tip, head)
            candidate = repository.commit_tree(tree, [record.base], "A step that is never pushed")
        parents = [tip] if repository.is_ancestor(record.base, tip) else [tip, record.base]
        joined = repository.commit_tree(self._tree(candidate), parents, candidate_message(record))
        return self._with_candidate(record, joined, self._merge_base(head, joined) or record.base)

    def wanted(self, record: Round, tip: str | None, head: str) -> str:
        if record.candidate:
            return record.candidate
        if tip and (pushes(record) or self.is_placeholder(tip, head)):
            return tip
        message = f"Open round {record.id}\n\nThis commit is empty. The candidate takes its place."
        return self._repository.commit_tree(self._tree(record.base), [record.base], message)

    def is_placeholder(self, commit: str, head: str) -> bool:
        parent = self._repository.find(f"{commit}^")
        empty = parent is not None and self._tree(parent) == self._tree(commit)
        return empty and self._repository.is_ancestor(f"{commit}^", head)

    def is_landing(self, record: Round, commit: str) -> bool:
        """The candidate as the one commit that goes on the base."""
        if not record.candidate or self._tree(commit) != self._tree(record.candidate):
            return False
        parents, *message = self._repository.git("log", "-1", "--format=%P%n%B", commit).splitlines()
        return parents == record.base and f"Ecdysis-Round: {record.id}" in message

    def changes_workflows(self, record: Round) -> bool:
        if not record.candidate or record.candidate == record.pushed or pushes(record):
            return False
        return bool(self._repository.git("diff-tree", "-r", record.base, record.candidate, "--", ".github/workflows"))

    def is_ours(self, record: Round, tip: str, head: str) -> bool:
        """What a killed run may have pushed without recording it."""
        return self.is_placeholder(tip, head) or self.is_landing(record, tip)

    def has_landed(self, record: Round, tip: str) -> bool:
        """Whether the round's merge holds all that `tip` changes. A person may have pushed more after the merge."""
        if not record.merged or not (start := self._merge_base(record.merged, tip)):
            return False
        changes = self._repository.changes
        return changes(start, tip).keys().isdisjoint(changes(tip, record.merged))

    def _adds_secret(self, base: str, tip: str) -> bool:
        """In any commit, also one that a later commit mends: the history would keep them all."""
        patches = self._repository.git("log", "--cc", "--text", "--no-ext-diff", "--no-textconv", f"{base}..{tip}")
        return self._secrets.found_in("\n".join(line for line in patches.split("\n") if "+" in line[:2]))

    def _give_way(self, record: Round, tip: str, head: str) -> Round:
        """The editor and a person changed the same lines. The person's version is judged, unless it was revised."""
        kinds = [action.kind for action in record.actions]
        record = self._with_candidate(record, tip, self._merge_base(head, tip) or record.base)
        if "revise" in kinds[kinds.index("push") :]:
            return record.ended("no_candidate", "The revised change conflicts with commits pushed to the branch.")
        return record

    def _with_candidate(self, record: Round, commit: str, base: str) -> Round:
        """A verdict holds for a tree on a base, whichever commit has it."""
        same = record.candidate and base == record.base and self._tree(record.candidate) == self._tree(commit)
        return (record.replace(candidate=commit) if same else record.with_candidate(commit)).replace(base=base)

    def _merge_base(self, head: str, commit: str) -> str | None:
        try:
            return self._repository.git("merge-base", head, commit)
        except GitError:
            return None

    def _tree(self, commit: str) -> str:
        return self._repository.git("rev-parse", f"{commit}^{{tree}}")
