"""The signed-in link to one GitHub repository: its API through PyGithub, and its git remote."""

import os
import time
from collections.abc import Callable
from functools import cached_property
from itertools import count
from typing import Any, TypeVar

import requests
from github import Auth, Github, GithubException, GithubIntegration
from github.GithubApp import GithubApp
from github.Repository import Repository as GitHubRepository

from ecdysis_bot.common.errors import EcdysisError, UsageError
from ecdysis_bot.common.progress import log
from ecdysis_bot.github.address import Address, find_address
from ecdysis_bot.github.refusals import RateLimited, Refused, explain_answer, explain_git, is_rate_limit
from ecdysis_bot.repo.remote import PAUSES, Login, Remote, origin_urls
from ecdysis_bot.repo.repository import Repository
from ecdysis_bot.secrets import Secrets

T = TypeVar("T")

RATE_LIMIT_PATIENCE = 90
"""Seconds that one call may wait for a rate limit to pass."""

_ACTIONS_LOGIN = "github-actions[bot]"

# PyGithub's own retry repeats writes blindly, and its pauses are meant for bulk jobs, not a few calls an hour.
_CLIENT: dict[str, Any] = {
    "retry": None,
    "seconds_between_requests": None,
    "seconds_between_writes": None,
    "per_page": 100,
    "timeout": 30,
    "user_agent": "ecdysis-bot",
}


def connect(repository: Repository, secrets: Secrets) -> "Connection":
    return Connection(repository, find_address(*origin_urls(repository)), secrets)


class Connection:
    def __init__(self, repository: Repository, address: Address, secrets: Secrets) -> None:
        self.secrets, self._address = secrets, address
        self._app = self._find_app()
        self.is_app = self._app is not None
        self._auth = self._sign_in()
        self._github = Github(base_url=address.api_url, auth=self._auth, lazy=True, **_CLIENT)
        self.token()  # So that it is known as a secret before anything is posted.
        self.details = self.call(
            f"read {address.repository}", "metadata: read", self._github.get_repo(address.repository).complete
        )
        # Writes are not redirected, so a renamed repository has to be called by its new name.
        self.name = self.details.full_name or address.repository
        login = Login(address.git_url, self.token) if address.git_url else None
        self.remote = Remote(repository, login, explain_git)

    @property
    def repo(self) -> GitHubRepository:
        """Lazy, as is all that comes from it: nothing is fetched until an attribute is read or `complete` is called."""
        return self._github.get_repo(self.name)

    def token(self) -> str:
        """An App's token lasts an hour, so ask each time."""
        token = self.call("sign in", "contents: write", lambda: self._auth.token)
        self.secrets.add(token)
        return token

    @cached_property
    def login(self) -> str:
        """Whose name the bot's comments bear."""
        if app := self._app_details:
            return f"{app.slug}[bot]"
        # The Actions token may not ask who it is.
        return self.optional(lambda: self._github.get_user().login) or _ACTIONS_LOGIN

    @property
    def is_actions_token(self) -> bool:
        return os.environ.get("GITHUB_ACTIONS") == "true" and self.login == _ACTIONS_LOGIN

    def is_own_app(self, app_id: int) -> bool:
        return self._app_details is not None and self._app_details.id == app_id

    @cached_property
    def _app_details(self) -> GithubApp | None:
        return self.call("read its App", "metadata: read", self._app.get_app) if self._app else None

    def call(
        self, doing: str, permission: str, request: Callable[[], T], already: Callable[[], T | None] | None = None
    ) -> T:
        """Send a request, again if the failure may pass. `doing` and `permission` go into the message of a refusal.

        A write can take effect although its answer is lost. One that must not happen twice gives `already`, which
        looks for its result before each new try.
        """
        pauses, patience, in_doubt = iter(PAUSES), float(RATE_LIMIT_PATIENCE), False
        while True:
            try:
                if in_doubt and already and (result := already()) is not None:
                    return result
                return request()
            except GithubException as error:
                failure = explain_answer(error, doing, permission)
                if is_rate_limit(error) and (wait := _rate_limit_wait(error)) <= patience:
                    log.info("GitHub's rate limit asks for a pause of %d s.", wait)
                    patience -= max(wait, RATE_LIMIT_PATIENCE / 4)
                    time.sleep(wait)
                    continue
                if isinstance(failure, Refused | RateLimited):
                    raise failure from None
            except requests.RequestException as error:
                failure = EcdysisError(
                    f"{self._address.api_url} did not answer when the bot tried to {doing} ({type(error).__name__}). "
                    "Check the network and GITHUB_API_URL, then run again."
                )
            if (pause := next(pauses, None)) is None:
                raise failure
            in_doubt = True
            time.sleep(pause)

    def optional(self, request: Callable[[], T]) -> T | None:
        """For what some tokens may not read and some servers do not have."""
        try:
            return self.call("read the repository's settings", "metadata: read", request)
        except Refused:
            return None

    def send(self, method: str, path: str, body: object = None, **query: int | str) -> Any:
        """A request under the repository's address that PyGithub has no method for. Wrap it in `call`."""
        return self.repo.requester.requestJsonAndCheck(method, f"{self.repo.url}/{path}", query, input=body)[1]

    def read(self, path: str, **query: int) -> Any:
        """None if the token may not read it, or the server does not have it."""
        return self.optional(lambda: self.send("GET", path, None, **query))

    def read_list(self, path: str, key: str = "") -> list[Any] | None:
        """Every page of a list, which the answer is or has under `key`."""
        found: list[Any] = []
        for page in count(1):
            if (answer := self.read(path, per_page=_CLIENT["per_page"], page=page)) is None:
                return None
            found += (items := (answer[key] if key else answer) or [])
            if len(items) < _CLIENT["per_page"]:
                break
        return found

    def _find_app(self) -> GithubIntegration | None:
        app_id, key = (os.environ.get(name, "").strip() for name in ("ECDYSIS_APP_ID", "ECDYSIS_APP_PRIVATE_KEY"))
        if not app_id and not key:
            return None
        if not app_id or not key:
            raise UsageError("A GitHub App needs both ECDYSIS_APP_ID and ECDYSIS_APP_PRIVATE_KEY. Set the other one.")
        auth = Auth.AppAuth(app_id, key.replace("\\n", "\n"))
        try:
            auth.create_jwt()
        except Exception:  # PyJWT and cryptography each have their own, and their messages may quote the key.
            raise UsageError(
                "ECDYSIS_APP_PRIVATE_KEY is no private key. Set it to the text of the .pem file."
            ) from None
        return GithubIntegration(base_url=self._address.api_url, auth=auth, **_CLIENT)

    def _sign_in(self) -> Auth.Auth:
        if app := self._app:
            name = self._address.repository
            installation = self.optional(lambda: app.get_repo_installation(*name.split("/")))
            if installation is None:
                raise UsageError(
                    f"GitHub knows no installation of this App on {name}. Install the App there, and check "
                    "ECDYSIS_APP_ID and ECDYSIS_APP_PRIVATE_KEY."
                )
            return app.auth.get_installation_auth(installation.id)
        if token := os.environ.get("GITHUB_TOKEN", "").strip() or os.environ.get("GH_TOKEN", "").strip():
            return Auth.Token(token)
        raise UsageError(
            "--github needs a token. Set GITHUB_TOKEN (`export GITHUB_TOKEN=$(gh auth token)`), "
            "or ECDYSIS_APP_ID and ECDYSIS_APP_PRIVATE_KEY for a GitHub App."
        )


def _rate_limit_wait(error: GithubException) -> float:
    """What GitHub's documentation asks for. The hourly limit without a time for its end is not waited for."""
    headers = error.headers or {}
    if (seconds := str(headers.get("retry-after", ""))).isdigit():
        return int(seconds)
    if "secondary" in str(error.data):
        return 60
    reset = str(headers.get("x-ratelimit-reset", ""))
    return max(int(reset) - time.time(), 0) + 1 if reset.isdigit() else float("inf")
