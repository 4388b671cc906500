"""Confinement with bubblewrap: a command sees the whole machine, except for other processes and the paths given."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterable
from functools import cache
from pathlib import Path

_COMMON = ("--dev-bind", "/", "/", "--unshare-pid", "--proc", "/proc", "--die-with-parent")
_AS_USER = ("--unshare-user", "--cap-drop", "ALL")
# Root keeps what package managers need, such as changing owners, and loses what would undo the mounts.
_AS_ROOT = tuple(
    word
    for capability in ("SYS_ADMIN", "SYS_PTRACE", "SYS_MODULE", "SYS_RAWIO", "DAC_READ_SEARCH", "MKNOD")
    for word in ("--cap-drop", f"CAP_{capability}")
)


def unconfined_reason() -> str | None:
    """Why commands cannot be confined on this machine, or None if they can."""
    return _probe()[1]


@cache
def _probe() -> tuple[tuple[str, ...], str | None]:
    if sys.platform != "linux":
        return (), "bubblewrap runs only on Linux"
    if not (program := shutil.which("bwrap")):
        return (), "bubblewrap is not installed (the package is called bubblewrap)"
    for flags in (_AS_ROOT, _AS_USER) if os.getuid() == 0 else (_AS_USER,):
        launcher = (str(Path(program).absolute()), *_COMMON, *flags)
        trial = subprocess.run([*launcher, "/bin/sh", "-c", ":"], stdin=subprocess.DEVNULL, capture_output=True)
        if trial.returncode == 0:
            return launcher, None
    return (), f"bubblewrap cannot start here ({trial.stderr.decode(errors='replace').strip()})"


class Mounts:
    """What a confined command sees. The rule for the longest path wins; for one path, the last rule."""

    def __init__(self, empty_file: Path) -> None:
        self._empty_file = empty_file
        self._rules: dict[Path, tuple[str, Path | None]] = {}

    def read_only(self, paths: Iterable[Path]) -> None:
        self._rules |= {path: ("--ro-bind", path) for path in _existing(paths)}

    def writable(self, paths: Iterable[Path]) -> None:
        self._rules |= {path: ("--bind", path) for path in _existing(paths)}

    def hide(self, paths: Iterable[Path]) -> None:
        self._rules |= dict.fromkeys(_existing(paths), ("--tmpfs", None))

    def replace(self, path: Path, source: Path) -> None:
        self._rules[path] = ("--ro-bind", source)

    def launcher(self) -> list[str]:
        """The `bwrap` arguments to put before a command."""
        words, last = list(_probe()[0]), []
        for path, (option, source) in sorted(self._rules.items()):
            around = next((self._rules[parent][0] for parent in path.parents if parent in self._rules), "--bind")
            # A needless mount does harm: a file cannot be renamed or hard-linked from one mount to another.
            if option == around and source in (path, None):
                continue
            if source:
                words += [option, str(source), str(path)]
            elif path.is_dir():
                words += [option, str(path)]
                last += ["--remount-ro", str(path)]
            else:
                words += ["--ro-bind", str(self._empty_file), str(path)]
        return words + last


def _existing(paths: Iterable[Path]) -> list[Path]:
    # Mounting on a missing path would create it. Devices are left alone: /dev/null often stands for "no file".
    resolved = (Path(os.path.realpath(path)) for path in paths)
    return [path for path in resolved if os.access(path, os.F_OK) and not path.is_char_device()]
