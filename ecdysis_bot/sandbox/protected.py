"""The paths that confinement protects."""

import os
import pwd
import re
import shlex
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import pairwise
from pathlib import Path
from secrets import token_hex

from ecdysis_bot.common.links import holds_packages
from ecdysis_bot.common.progress import log
from ecdysis_bot.sandbox.environment import is_github_credential

_LOGINS = (".ssh", ".gnupg", ".netrc", ".git-credentials", ".git-credential-cache", ".cache/git", ".gcm")
_LOGINS_IN_CONFIG = ("git", "gh", "hub", "github-copilot")
_LOGINS_IN_SESSION = ("bus", "systemd", "keyring", "gcr", "gnupg", "ssh-agent.socket", "openssh_agent")
_LOGINS_BY_VARIABLE = ("SSH_AUTH_SOCK", "GH_CONFIG_DIR", "NETRC", "VSCODE_GIT_IPC_HANDLE")
_RUNNER_FILES = ("GITHUB_ENV", "GITHUB_OUTPUT", "GITHUB_PATH", "GITHUB_STATE", "GITHUB_STEP_SUMMARY")
_SHELL_FILES = (".profile", ".bashrc", ".bash_profile", ".zshrc", ".zshenv", ".zprofile", ".config/fish")
_RUNS_NEXT_WORD = re.compile(r"python[\d.]*|(ba|da|z)?sh|node|tsx|ruby|perl|run|exec|env|&&|;")


def credentials() -> list[Path]:
    key_files = filter(os.path.isfile, _named_by(*filter(is_github_credential, os.environ)))
    return [
        *global_git_configs(),
        *(home / name for home in _homes() for name in _LOGINS),
        *(folder / name for folder in _config_folders() for name in _LOGINS_IN_CONFIG),
        *(folder / name for folder in _named_by("XDG_RUNTIME_DIR") for name in _LOGINS_IN_SESSION),
        *(folder / "git" for folder in _named_by("XDG_CACHE_HOME")),
        *_named_by(*_LOGINS_BY_VARIABLE, *_RUNNER_FILES),
        *key_files,
    ]


def trusted_code() -> list[Path]:
    """What would later run unconfined: the bot itself, the system's git config and the shell's start-up files."""
    shell_files = (home / name for home in _homes() for name in _SHELL_FILES)
    return [Path(__file__).parents[1], Path("/etc/gitconfig"), *shell_files]


def global_git_configs() -> list[Path]:
    in_folders = (folder / "git/config" for folder in _config_folders())
    return [*(home / ".gitconfig" for home in _homes()), *in_folders, *_named_by("GIT_CONFIG_GLOBAL")]


@contextmanager
def no_new_git_config() -> Iterator[None]:
    """A file that does not exist cannot be made read-only, so one that appears is set aside."""
    missing = [path for path in global_git_configs() if not os.access(path, os.F_OK)]
    try:
        yield
    finally:
        for path in missing:
            with suppress(OSError):
                aside = path.rename(f"{path}.set-aside-{token_hex(2)}")
                log.warning("%s appeared while a confined command ran. If it is yours, move %s back.", path, aside)


def work_trees(root: Path, git_dir: Path) -> list[Path]:
    trees = [root, git_dir.parent] if git_dir.name == ".git" else [root]
    for pointer in git_dir.glob("worktrees/*/gitdir"):
        trees.append((pointer.parent / os.fsdecode(pointer.read_bytes()).rstrip("\n")).parent.resolve())
    return trees


def object_stores(git_dir: Path) -> Iterator[Path]:
    """All that a checkout needs of the user's git folder."""
    yield git_dir / "objects"
    for modules in (git_dir / "modules", *git_dir.glob("worktrees/*/modules")):
        for folder, subfolders, files in os.walk(modules):
            if "HEAD" in files and "objects" in subfolders:
                subfolders.clear()
                yield from object_stores(Path(folder))


def tool_folders(trees: list[Path]) -> list[Path]:
    """Virtual environments and node_modules, which a command may run from although they lie in the repository."""
    folders = {Path(sys.prefix), *(Path(entry).absolute().parent for entry in os.get_exec_path())}
    for tree in trees:
        folders.update(marker.parent for pattern in ("*/pyvenv.cfg", "*/*/pyvenv.cfg") for marker in tree.glob(pattern))
        folders.add(tree / "node_modules")
    return [folder for folder in folders.difference(trees) if is_within(folder, trees) and holds_packages(folder)]


def programs_of(command: str) -> list[Path]:
    """The program that a command starts and the scripts that it hands to an interpreter. Not the files it reads."""
    lexer = shlex.shlex(command, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        words = [word for word in lexer if not re.match(r"-|\w+=", word)]
    except ValueError:
        return []
    words = [os.path.expanduser(os.path.expandvars(word)) for word in words]  # noqa: PTH111 (Path raises on ~unknown)
    scripts = (word for before, word in pairwise(words) if _RUNS_NEXT_WORD.fullmatch(Path(before).name))
    programs = [*filter(None, map(shutil.which, words[:1])), *scripts]
    return [Path(path) for path in filter(os.path.isfile, programs) if path.startswith("/")]


def is_within(path: Path, folders: list[Path]) -> bool:
    return any(map(path.is_relative_to, folders))


def _named_by(*variables: str) -> list[Path]:
    return [Path(value) for name in variables if (value := os.environ.get(name))]


def _homes() -> list[Path]:
    """SSH goes by the account's home, whatever HOME says."""
    homes = _named_by("HOME")
    with suppress(KeyError):
        homes.append(Path(pwd.getpwuid(os.getuid()).pw_dir))
    return homes


def _config_folders() -> list[Path]:
    return [*(home / ".config" for home in _homes()), *_named_by("XDG_CONFIG_HOME")]
