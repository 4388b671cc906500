"""Runs git without the user's hooks, without prompts, and without variables that point at another repository."""

import os
import tempfile
from collections.abc import Mapping
from pathlib import Path

from ecdysis_bot.common.errors import EcdysisError

try:
    import git
except ImportError as error:  # GitPython looks for the program on import.
    raise EcdysisError("git was not found on PATH. Install git 2.32 or later.") from error

# Inside a hook these point at another repository or index, or carry someone else's authorship.
_INHERITED = (
    *("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX", "GIT_NAMESPACE"),
    *("GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_SHALLOW_FILE", "GIT_QUARANTINE_PATH"),
    *("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE", "GIT_DIFF_OPTS", "GIT_GLOB_PATHSPECS", "GIT_ICASE_PATHSPECS"),
)
_SETTINGS = (
    *("core.hooksPath=/dev/null", "core.quotePath=false", "core.fsmonitor=false", "core.splitIndex=false"),
    *("color.ui=false", "log.showSignature=false", "submodule.recurse=false", "gc.auto=0", "maintenance.auto=false"),
    *("i18n.commitEncoding=UTF-8", "i18n.logOutputEncoding=UTF-8"),
)
# These are quick, and run in a session of their own: a signal meant for the bot would leave their lock files behind.
_TAKE_LOCKS = ("update-ref", "update-index", "read-tree")


class GitError(EcdysisError):
    def __init__(self, verb: str, exit_status: int, stderr: str) -> None:
        super().__init__(f"git {verb} failed: {stderr.strip() or f'exit code {exit_status}'}")
        self.exit_status, self.stderr = exit_status, stderr


def git_bytes(cwd: Path, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> bytes:
    if not cwd.is_dir():  # GitPython would run in the current folder instead.
        raise GitError(args[0], 1, f"{cwd} is not a folder")
    # GitPython can add to the environment but not take from it.
    unset = [word for name in _INHERITED if name in os.environ and name not in (env or {}) for word in ("-u", name)]
    settings = [word for setting in _SETTINGS for word in ("-c", setting)]
    with tempfile.TemporaryFile() as source:
        source.write(stdin)
        source.seek(0)
        status, stdout, stderr = git.Git(cwd).execute(
            [*(["env", *unset] if unset else []), "git", *settings, *args],
            istream=source,
            with_extended_output=True,
            with_exceptions=False,
            stdout_as_string=False,
            strip_newline_in_stdout=False,
            start_new_session=args[0] in _TAKE_LOCKS,
            env={"GIT_TERMINAL_PROMPT": "0", "GIT_LITERAL_PATHSPECS": "1", "GIT_OPTIONAL_LOCKS": "0", **(env or {})},
        )
    if status:
        raise GitError(args[0], status, stderr)
    return bytes(stdout)


def git_text(cwd: Path, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> str:
    return os.fsdecode(git_bytes(cwd, *args, stdin=stdin, env=env)).removesuffix("\n")
