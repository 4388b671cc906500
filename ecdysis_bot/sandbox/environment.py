"""The variables and `.env` files that a command gets: no GitHub credentials, and no git settings of the caller."""

import io
import os
import re
from collections.abc import Iterable
from pathlib import Path

from ecdysis_bot.secrets import Secrets, credentials_in_urls, is_env_file, is_secret_name

_GITHUB_NAME = re.compile(r"(^|_)(GITHUB|GH|GHE|GHCR|GIT|GITEA|ACTIONS)([_-]|$)", re.IGNORECASE)
_GITHUB_TOKEN = re.compile(r"\bgh[pousr]_[A-Za-z\d_]{20,}|\bgithub_pat_\w{20,}")
_WITHHELD = re.compile(
    r"ECDYSIS_(APP_.*|OUTPUT|TASKS|SEED|SPEC|REDIRECT)"
    # Whoever writes to a runner's files controls the job's later steps.
    r"|ACTIONS_.*|GITHUB_(ENV|OUTPUT|PATH|STATE|STEP_SUMMARY)"
    r"|SSH_(AUTH_SOCK|AGENT_PID|ASKPASS.*)|VSCODE_GIT_.*|GCM_.*|GH_CONFIG_DIR|NETRC"
    r"|GIT_(ASKPASS|SSH.*|CONFIG(?!_NOSYSTEM).*|DIR|WORK_TREE|IMPLICIT_WORK_TREE|COMMON_DIR|INDEX_FILE|PREFIX|NAMESPACE|GRAFT_FILE"
    r"|SHALLOW_FILE|OBJECT_DIRECTORY|ALTERNATE_OBJECT_DIRECTORIES|QUARANTINE_PATH|.*REPLACE_.*|INTERNAL_.*)"
    r"|OLDPWD"
)
_NO_GIT_LOGIN = {
    "GIT_TERMINAL_PROMPT": "0",
    # An empty helper clears the list, also of those in the system's config, such as the macOS keychain.
    "GIT_CONFIG_COUNT": "1",
    "GIT_CONFIG_KEY_0": "credential.helper",
    "GIT_CONFIG_VALUE_0": "",
}


def is_github_credential(name: str) -> bool:
    if name.startswith("ECDYSIS_APP_"):
        return not name.endswith("_ID")
    return bool(_GITHUB_NAME.search(name)) and (is_secret_name(name) or name.upper().endswith("_KEY"))


def holds_github_credential(name: str, value: str) -> bool:
    return is_github_credential(name) or bool(_GITHUB_TOKEN.search(value))


def inherited_environment(remote_urls: Iterable[str]) -> dict[str, str]:
    named = [value for name, value in os.environ.items() if is_github_credential(name)]
    credentials = Secrets([*named, *credentials_in_urls("\n".join(remote_urls))])

    def withheld(name: str, value: str) -> bool:
        return bool(_WITHHELD.fullmatch(name) or holds_github_credential(name, value) or credentials.found_in(value))

    return {name: value for name, value in os.environ.items() if not withheld(name, value)} | _NO_GIT_LOGIN


def without_github_credentials(path: Path) -> bytes | None:
    """A `.env` file without the lines that hold one. None if there are none, or if it is another kind of file."""
    if not is_env_file(path):
        return None

    from dotenv.parser import parse_stream

    lines = list(parse_stream(io.StringIO(path.read_bytes().decode("utf-8-sig", "surrogateescape"), newline="")))
    kept = [line for line in lines if not holds_github_credential(line.key or "", line.original.string)]
    return None if kept == lines else "".join(line.original.string for line in kept).encode(errors="surrogateescape")
