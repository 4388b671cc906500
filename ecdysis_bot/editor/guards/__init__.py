"""The checks that reject a candidate before any rollout is spent on it.

Each guard yields objections. The editor and later rounds read them, so they say what to mend and name no hidden or
test task. To add a guard, write a module here and list it in `Guards._content_objections`.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from ecdysis_bot.common.files import LFS_POINTER, Changes
from ecdysis_bot.common.pass_mark import PassMark
from ecdysis_bot.common.patterns import Patterns
from ecdysis_bot.common.phrases import some
from ecdysis_bot.config import Config
from ecdysis_bot.editor.delta import Delta, texts_of
from ecdysis_bot.editor.editable import Editable
from ecdysis_bot.editor.file_kinds import named_like_a_judge
from ecdysis_bot.editor.guards.eval_access import eval_access
from ecdysis_bot.editor.guards.repetition import repetition
from ecdysis_bot.editor.guards.stored_answers import StoredAnswers
from ecdysis_bot.editor.guards.task_ids import hard_coded_ids
from ecdysis_bot.editor.guards.task_index import TaskIndex
from ecdysis_bot.editor.guards.template_variables import lost_variables
from ecdysis_bot.editor.syntax import syntax_problem
from ecdysis_bot.results.trajectory import Trajectory
from ecdysis_bot.secrets import Secrets


@dataclass(frozen=True)
class Guards:
    config: Config
    editable: Editable
    secrets: Secrets
    task_ids: Collection[str]
    runs: Sequence[Trajectory]
    """The base's runs that models may see."""
    repeats: Callable[[Delta], str | None]
    """An objection, if an earlier round rejected or reverted this change."""
    learned: Collection[str] = frozenset()
    """The lines that earlier rounds added."""
    pass_mark: PassMark = field(default_factory=PassMark)

    def delta(self, changes: Changes) -> Delta:
        return Delta({path: self.editable.files.get(path) for path in changes}, changes)

    def holds_secret(self, changes: Changes) -> bool:
        return self.secrets.found_in(self.delta(changes).added_text)

    def objections(self, changes: Changes) -> list[str]:
        if self.holds_secret(changes):
            return ["It holds the value of a secret."]
        return list(self._path_objections(changes)) or list(self._content_objections(self.delta(changes)))

    def _path_objections(self, changes: Changes) -> Iterator[str]:
        if outside := [path for path in changes if not self.editable(path)]:
            why = " The eval's own files never are." if any(map(self.editable.evaluator.owns, outside)) else ""
            yield f"It changes {some(outside)}, outside what is editable.{why}"
        if links := [path for path, file in changes.items() if file and not file.is_plain]:
            yield f"It adds a symlink or submodule: {some(links)}."
        before = self.editable.files
        edited = [(path, side) for path, file in changes.items() if file for side in (file, before.get(path))]
        if pointers := sorted({path for path, side in edited if side and side.content.startswith(LFS_POINTER)}):
            yield f"It changes {some(pointers)}, whose content in Git LFS is too large to edit or could not be fetched."

    def _content_objections(self, delta: Delta) -> Iterator[str]:
        shown = {run.task_id for run in self.runs}
        for path, file in delta.after.items():
            if file and (problem := syntax_problem(path, delta.before[path], file)):
                yield f"{path} does not parse: {problem}."
        yield from hard_coded_ids(delta, self.editable.files, self.task_ids, shown)
        yield from self._stored_answers.objections(delta)
        yield from eval_access(delta, self._harness, self._context, self.editable.evaluator)
        yield from lost_variables(delta)
        yield from repetition(delta)
        if delta.growth > (most := self.config.harness.max_growth):
            yield f"It adds {delta.growth} bytes, and `max_growth` allows {most}."
        if repeat := self.repeats(delta):
            yield repeat

    @cached_property
    def _harness(self) -> dict[str, str]:
        return texts_of(self.editable.own_files)

    @cached_property
    def _context(self) -> dict[str, str]:
        context, files = Patterns(self.config.harness.context), self.editable.files
        return texts_of({path: files[path] for path in files if path in context and path not in self._harness})

    @cached_property
    def _stored_answers(self) -> StoredAnswers:
        tasks = TaskIndex(self.runs, self.pass_mark)
        # The harness may copy facts from `context`, but not from the eval's cases there.
        facts = [text for path, text in self._context.items() if not named_like_a_judge(path)]
        return StoredAnswers(tasks, self._harness, self.learned, [self.config.harness.scope, *facts])
