"""The user's git config: where it is kept, and the part of it that a command may have."""

import os
import re
import subprocess
from pathlib import Path
from typing import NamedTuple

from ecdysis_bot.secrets import credentials_in_urls

_PRIVATE_KEY = re.compile(
    r"^(credential|include|includeif|github|remote|sendemail|gpg)\.|token|pass|secret|oauth|api-?key"
    r"|\.(extraheader|cookiefile|sshcommand|sslkey|gpgsign|signingkey)$"
)


class _Entry(NamedTuple):
    scope: str
    file: Path
    key: str
    value: str


class GitSettings:
    def __init__(self, repository_root: Path) -> None:
        self._root = repository_root
        listing = subprocess.run(
            ["git", "config", "--list", "--show-scope", "--show-origin", "-z"],
            cwd=repository_root,
            env={k: v for k, v in os.environ.items() if not k.startswith("GIT_") or k.startswith("GIT_CONFIG_")},
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )
        fields = os.fsdecode(listing.stdout).split("\0")
        self._settings = []
        for scope, origin, entry in zip(fields[::3], fields[1::3], fields[2::3], strict=False):
            key, has_value, value = entry.partition("\n")
            if origin.startswith("file:"):
                file = repository_root / origin.removeprefix("file:")
                self._settings.append(_Entry(scope, file, key, value if has_value else "true"))

    def urls(self) -> list[str]:
        return [f"{s.key} {s.value}" for s in self._settings if s.key.startswith(("remote.", "url."))]

    def private_files(self) -> list[Path]:
        """The user's config files, and the credential stores that they name."""
        files = [s.file for s in self._settings if s.scope != "system" or any(credentials_in_urls(s.key + s.value))]
        for setting in self._settings:
            if store := re.fullmatch(r"store\s+--file[=\s]\s*(\S+|'.*'|\".*\")", setting.value):
                files.append(self._path(store[1].strip("'\"")))
            elif setting.key.endswith(".cookiefile"):
                files.append(self._path(setting.value))
            elif setting.key == "core.sshcommand":
                keys = re.findall(r"-i\s*('.*?'|\".*?\"|\S+)", setting.value)
                files += [self._path(key.strip("'\"")) for key in keys]
        return files

    def hook_folders(self) -> list[Path]:
        return [self._path(s.value) for s in self._settings if s.key in ("core.hookspath", "init.templatedir")]

    def without_logins(self) -> bytes:
        """The global config without anything that logs in or signs: identity, proxies and filters still apply."""
        lines = []
        for s in self._settings:
            if s.scope == "global" and not _PRIVATE_KEY.search(s.key) and not any(credentials_in_urls(s.key + s.value)):
                section, _, rest = s.key.partition(".")
                subsection, _, name = rest.rpartition(".")
                header = f"{section} {_quoted(subsection)}" if subsection else section
                lines.append(f"[{header}]\n\t{name} = {_quoted(s.value)}\n")
        return os.fsencode("".join(lines))

    def _path(self, text: str) -> Path:
        return self._root / os.path.expanduser(text)  # noqa: PTH111 (Path raises on an unknown user)


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'
