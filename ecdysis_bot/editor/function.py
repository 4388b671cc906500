"""A Python callable as the editor."""

from collections.abc import Callable
from pathlib import Path

from ecdysis_bot.common.files import Changes
from ecdysis_bot.editor.folder import EditFolder
from ecdysis_bot.editor.outside import BRIEF_CHARACTERS
from ecdysis_bot.editor.protocol import EditJob
from ecdysis_bot.record.spec import Spec
from ecdysis_bot.sandbox.scratch import scratch_folder

EditorFunction = Callable[[Path, Spec, str], object]
"""Changes the files in a folder, given the spec and the brief."""


class FunctionEditor:
    def __init__(self, function: EditorFunction, state_dir: Path) -> None:
        self._function, self._state_dir = function, state_dir

    def edit(self, job: EditJob) -> Changes:
        with scratch_folder(self._state_dir) as scratch:
            folder = EditFolder(scratch / "harness", job.files, job.draft)
            self._function(folder.path, job.spec, job.brief(BRIEF_CHARACTERS))
            return folder.changes()
