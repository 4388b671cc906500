"""Run a user's command without credentials, confined where possible, and leave none of its processes behind."""

import importlib.util
import os
import selectors
import signal
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from functools import cached_property
from pathlib import Path
from threading import Event

from ecdysis_bot.common.frozen import Frozen
from ecdysis_bot.sandbox import protected, supervisor
from ecdysis_bot.sandbox.confinement import Mounts, unconfined_reason
from ecdysis_bot.sandbox.environment import inherited_environment
from ecdysis_bot.sandbox.git_settings import GitSettings
from ecdysis_bot.sandbox.protected import is_within
from ecdysis_bot.sandbox.scratch import scratch_folder, scratch_folders
from ecdysis_bot.secrets import Secrets

KEPT_BYTES = 128 * 1024
"""Far more than is shown, so that a secret is whole when the output is scrubbed."""
TAIL_LINES, TAIL_CHARACTERS = 30, 3000

_FATAL_SIGNALS = ("SIGHUP", "SIGINT", "SIGILL", "SIGABRT", "SIGBUS", "SIGKILL", "SIGSEGV", "SIGTERM", "SIGXCPU")


class Finished(Frozen):
    exit_code: int
    timed_out: bool
    tail: str
    """The end of standard output and error, scrubbed."""

    @property
    def killed_by(self) -> str | None:
        """The signal's name. A shell reports one as 128 plus its number."""
        return next((name for name in _FATAL_SIGNALS if self.exit_code == 128 + signal.Signals[name]), None)


class Shell:
    def __init__(self, repository_root: Path, git_dir: Path, secrets: Secrets, confine: bool) -> None:
        """`git_dir` is the one that all of the repository's work trees share."""
        self._root, self._git_dir = repository_root.resolve(), git_dir.resolve()
        self._state_dir = self._git_dir / "ecdysis"
        self._secrets = secrets
        self._confine = confine

    @property
    def confined(self) -> bool:
        return self._confine and unconfined_reason() is None

    @cached_property
    def _git_settings(self) -> GitSettings:
        return GitSettings(self._root)

    def environment(self) -> dict[str, str]:
        """What every command inherits."""
        return inherited_environment(self._git_settings.urls())

    def run(
        self,
        command: str,
        cwd: Path,
        *,
        env: Mapping[str, str],
        timeout: float,
        stdin: bytes = b"",
        hidden: Sequence[Path] = (),
        replaced: Mapping[Path, Path] = {},
        hide_repository: bool = False,
        stop: Event | None = None,
    ) -> Finished:
        """`env` is added to the environment, and setting `stop` ends the command from another thread.

        A confined command can read but not change the repository (with `hide_repository`, not read it either), and
        sees nothing in `hidden` or in others' scratch folders. Under each key of `replaced` it sees the value's files.
        """
        with scratch_folder(self._state_dir, "shell") as own:
            (own / "stdin").write_bytes(stdin)
            (own / "gitconfig").write_bytes(self._git_settings.without_logins())
            variables = {**self.environment(), "GIT_CONFIG_GLOBAL": str(own / "gitconfig"), **env, "PWD": str(cwd)}
            if "TMPDIR" in variables:
                variables["TMPDIR"] = str(own.parent)  # the same, unless it lies in the repository
            words = ["/bin/sh", "-c", command]
            if self.confined:
                mounts = self._mounts(own, command, cwd.resolve(), hide_repository)
                mounts.hide(hidden)
                for path, source in replaced.items():
                    mounts.replace(path, source)
                words = [*mounts.launcher(), "--chdir", str(cwd), *words]
            with protected.no_new_git_config() if self.confined else nullcontext():
                code, timed_out, output = _supervised(words, cwd, variables, own / "stdin", timeout, stop or Event())
        lines = self._secrets.scrub(output.decode(errors="replace")).rstrip().splitlines()
        return Finished(exit_code=code, timed_out=timed_out, tail="\n".join(lines[-TAIL_LINES:])[-TAIL_CHARACTERS:])

    def _mounts(self, own: Path, command: str, cwd: Path, hide_repository: bool) -> Mounts:
        (own / "empty").touch()
        mounts = Mounts(own / "empty")
        trees = protected.work_trees(self._root, self._git_dir)
        code = [*protected.trusted_code(), *self._git_settings.hook_folders()]
        mounts.read_only(path for path in code if not is_within(path, [*trees, self._git_dir]))
        if hide_repository:
            mounts.hide(trees)
            programs = (path for path in protected.programs_of(command) if is_within(path.resolve(), trees))
            mounts.read_only([*protected.tool_folders(trees), *programs])
        else:
            mounts.read_only([*trees, *protected.object_stores(self._git_dir)])
        mounts.hide([self._git_dir, *protected.credentials(), *self._git_settings.private_files()])
        mounts.hide(folder for folder in scratch_folders(self._state_dir) if not cwd.is_relative_to(folder))
        if cwd not in trees:
            mounts.writable([cwd])
        return mounts


def _supervised(
    words: list[str], cwd: Path, env: Mapping[str, str], stdin: Path, timeout: float, stop: Event
) -> tuple[int, bool, bytes]:
    psutil = importlib.util.find_spec("psutil")
    assert psutil and psutil.origin
    with (
        stdin.open("rb") as source,
        subprocess.Popen(
            [sys.executable, "-IS", supervisor.__file__, str(os.getpid()), str(Path(psutil.origin).parents[1]), *words],
            cwd=cwd,
            env=env,
            stdin=source,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,  # no terminal to prompt on, and Ctrl-C reaches only the bot
        ) as process,
    ):
        try:
            timed_out, output = _read_output(process, time.monotonic() + timeout, stop)
        except BaseException:
            process.terminate()
            process.wait()
            raise
    if process.returncode < 0:  # the supervisor itself was killed
        supervisor.end_all(process.pid, adopting=False)
        return 128 - process.returncode, timed_out, output
    return process.returncode, timed_out, output


def _read_output(process: subprocess.Popen[bytes], deadline: float, stop: Event) -> tuple[bool, bytes]:
    assert process.stdout
    output, timed_out = bytearray(), False
    with selectors.DefaultSelector() as selector:
        selector.register(process.stdout, selectors.EVENT_READ)
        while True:
            running = process.poll() is None
            if selector.select(0.1):
                if not (chunk := os.read(process.stdout.fileno(), KEPT_BYTES)):
                    break
                output += chunk
                del output[:-KEPT_BYTES]
            elif not running:
                break
            overdue = time.monotonic() > deadline
            if overdue and not running:
                break  # a process that we did not start holds the pipe and keeps writing
            if overdue or stop.is_set():
                timed_out = overdue
                process.terminate()
    return timed_out, bytes(output)
