"""Which server and repository the bot talks to."""

import os
import re
from typing import NamedTuple
from urllib.parse import urlsplit

from ecdysis_bot.common.errors import UsageError

_SCP_STYLE = re.compile(r"^([^/:]+):(?!//)")


class Address(NamedTuple):
    api_url: str
    repository: str
    """As `owner/name`."""
    git_url: str | None
    """Origin's address if git may send the token there."""


def find_address(used_origin: str, written_origin: str) -> Address:
    used, written = _host_and_path(used_origin), _host_and_path(written_origin)
    # What is written may be a shorthand for GitHub, and what is used may be a mirror of it.
    host, path = written if written[0] == "github.com" or not used[0] else used
    server_url = os.environ.get("GITHUB_SERVER_URL", "").rstrip("/")
    if not server_url and not os.environ.get("GITHUB_API_URL"):
        if host not in ("github.com", "www.github.com", "ssh.github.com"):
            raise UsageError(
                f"`origin` ({host or 'a folder'}) is not github.com, and the bot does not guess where a token goes. "
                "Set GITHUB_API_URL: https://HOST/api/v3 for GitHub Enterprise Server, or https://api.github.com."
            )
        server_url = "https://github.com"
    api_url = os.environ.get("GITHUB_API_URL", "").rstrip("/") or _api_of(server_url)
    if not re.match(r"https?://[^/]", api_url):
        raise UsageError("GITHUB_API_URL and GITHUB_SERVER_URL must start with https://.")

    name = os.environ.get("GITHUB_REPOSITORY") or "/".join(path.strip("/").removesuffix(".git").split("/")[-2:])
    if not re.fullmatch(r"[\w.-]+/[\w.-]+", name):
        raise UsageError("The bot cannot tell which GitHub repository this is. Set GITHUB_REPOSITORY to OWNER/NAME.")
    return Address(api_url, name, _trusted(used_origin, server_url or api_url.replace("://api.", "://")))


def _host_and_path(url: str) -> tuple[str, str]:
    parts = urlsplit(_SCP_STYLE.sub(r"ssh://\1/", url))
    return (parts.hostname, parts.path) if parts.hostname else ("", "")


def _api_of(server_url: str) -> str:
    host = urlsplit(server_url).hostname or ""
    return f"https://api.{host}" if host == "github.com" or host.endswith(".ghe.com") else f"{server_url}/api/v3"


def _trusted(origin: str, server_url: str) -> str | None:
    """Only the server's own host gets the token, and in the clear only if that is how the server is reached."""
    remote, server = urlsplit(origin), urlsplit(server_url)
    if remote.hostname != server.hostname or remote.scheme not in ("https", server.scheme):
        return None
    return remote._replace(netloc=remote.netloc.rpartition("@")[2]).geturl()
