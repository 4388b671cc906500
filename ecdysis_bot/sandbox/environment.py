"""The environment that a command inherits: the bot's own, less GitHub credentials and ties to the user's repository."""

import os
import re
from collections.abc import Iterable

from ecdysis_bot.secrets import Secrets, credentials_in_urls, is_secret_name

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


def inherited_environment(remote_urls: Iterable[str] = ()) -> dict[str, str]:
    credentials = Secrets(value for name, value in os.environ.items() if is_github_credential(name))
    for url in remote_urls:
        for value in credentials_in_urls(url):
            credentials.add(value)

    def withheld(name: str, value: str) -> bool:
        return bool(_WITHHELD.fullmatch(name) or holds_github_credential(name, value) or credentials.found_in(value))

    return {name: value for name, value in os.environ.items() if not withheld(name, value)} | _NO_GIT_LOGIN
