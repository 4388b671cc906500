"""An outside coding agent as the editor. It is judged by what it changed, since several exit 0 on failure."""

from pathlib import Path

from ecdysis_bot.common.errors import EcdysisError
from ecdysis_bot.common.files import Changes
from ecdysis_bot.common.progress import step
from ecdysis_bot.common.prompting import prompt
from ecdysis_bot.editor.folder import EditFolder
from ecdysis_bot.editor.protocol import EditJob, NoEdit
from ecdysis_bot.results.run_text import whole
from ecdysis_bot.sandbox.scratch import scratch_folder
from ecdysis_bot.sandbox.shell import Shell

BRIEF_CHARACTERS = 60_000


class OutsideEditor:
    def __init__(self, command: str, timeout: float, shell: Shell, state_dir: Path) -> None:
        self._command, self._timeout, self._shell, self._state_dir = command, timeout, shell, state_dir

    def edit(self, job: EditJob) -> Changes:
        with scratch_folder(self._state_dir) as scratch, step("Editing with the outside editor"):
            folder, brief_path = EditFolder(scratch / "harness", job.files, job.draft), scratch / "spec.md"
            more = _lay_out_runs(job, scratch / "runs") + " The folder holds an earlier attempt." * bool(job.draft)
            brief = f"{prompt('editor/outside', more=more)}\n\n{job.brief(BRIEF_CHARACTERS)}\n".encode(errors="replace")
            brief_path.write_bytes(brief)
            env = {"ECDYSIS_SPEC": str(brief_path)}
            finished = self._shell.run(
                self._command, folder.path, env=env, timeout=self._timeout, stdin=brief, hide_repository=True
            )
            changes = folder.changes()
        output = f"\nThe end of its output:\n{finished.tail}" if finished.tail.strip() else ""
        if finished.timed_out:
            raise NoEdit(
                f"The editor was stopped after {self._timeout:g} s. `timeout` in [editor] allows more.{output}"
            )
        if finished.killed_by:
            raise EcdysisError(f"The editor was killed by {finished.killed_by} before it finished.{output}")
        if changes and not (finished.exit_code and changes == job.draft):
            return changes
        if finished.exit_code:
            raise EcdysisError(
                f"The editor exited with code {finished.exit_code} and changed nothing. "
                f"Check `command` in [editor].{output}"
            )
        raise NoEdit(f"The editor changed nothing.{output}")


def _lay_out_runs(job: EditJob, folder: Path) -> str:
    """Writes each seen run to a file, and gives the sentence that says so."""
    sources = job.sources
    folder.mkdir()
    for number, run in enumerate(sources.runs, 1):
        outcome = "failing" if sources.pass_mark.fails(run.reward or 0) else "passing"
        (folder / f"{outcome}-{number}.md").write_bytes(sources.scrub(whole(run)).encode(errors="replace"))
    return " Every run is in ../runs, whole, with its task's id on the first line." if sources.runs else ""
