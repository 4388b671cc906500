"""GitHub's refusals, each put as the setting to change."""

import re
from datetime import UTC, datetime

from github import GithubException

from ecdysis_bot.common.errors import EcdysisError
from ecdysis_bot.repo.repository import GitError

PULL_REQUESTS_SETTING = (
    'Switch on "Allow GitHub Actions to create and approve pull requests" under Settings > Actions > General > '
    "Workflow permissions (an organisation's own setting comes first), or give the bot a GitHub App."
)
USE_AN_APP = "To mend that, give the bot a GitHub App: set ECDYSIS_APP_ID and ECDYSIS_APP_PRIVATE_KEY."
_NEW_TOKEN = "Set GITHUB_TOKEN to a token that has not expired, or check ECDYSIS_APP_ID and ECDYSIS_APP_PRIVATE_KEY."
_PROTECTED = re.compile(r"GH006|GH013|protected branch|repository rule violations|pre-receive hook declined", re.I)
_DENIED = re.compile(r"error: 403|Permission to .* denied|Write access .* not granted|permission denied for", re.I)
_UNKNOWN = re.compile(r"Authentication failed|could not read Username|Permission denied \(publickey|not found", re.I)


class Refused(EcdysisError):
    """The API answered with an error."""

    def __init__(self, message: str, status: int, said: str) -> None:
        super().__init__(message)
        self.status, self.said = status, said


class RateLimited(EcdysisError):
    """Not a `Refused`: it says nothing about whether the thing exists or is allowed."""


class Protected(EcdysisError):
    """A branch's protection or a ruleset stopped a push."""


def grant(permission: str) -> str:
    return f"Add `{permission}` under `permissions:` in the workflow, or give it to the token or the GitHub App."


def is_rate_limit(error: GithubException) -> bool:
    return error.status == 429 or (error.status == 403 and "rate limit" in _said(error).lower())


def explain_answer(error: GithubException, doing: str, permission: str) -> EcdysisError:
    said = _said(error)
    start = f'GitHub would not let the bot {doing} ({error.status} "{said}").'
    if is_rate_limit(error):
        reset = str((error.headers or {}).get("x-ratelimit-reset", ""))
        when = f"after {datetime.fromtimestamp(int(reset), UTC):%H:%M} UTC" if reset.isdigit() else "in a few minutes"
        return RateLimited(
            f"{start} The token's rate limit is used up. Run again {when}, and the round goes on. If this keeps "
            "happening, schedule fewer runs or use a GitHub App (ECDYSIS_APP_ID), whose limit is higher."
        )
    if "not permitted to create or approve pull requests" in said:
        fix = PULL_REQUESTS_SETTING
    elif error.status == 401:
        fix = _NEW_TOKEN
    elif error.status == 403:
        fix = grant(permission)
    elif error.status == 404:
        fix = f"Check GITHUB_REPOSITORY, and that the token or App may see the repository and has `{permission}`."
    elif error.status >= 500 and error.status != 501:
        return EcdysisError(f'GitHub failed to {doing} ({error.status} "{said}"). Run again later to go on.')
    else:
        fix = ""
    return Refused(f"{start} {fix}".rstrip(), error.status, said)


def explain_git(error: GitError) -> EcdysisError:
    said = " ".join(error.stderr.replace("remote:", "").split())
    if "refusing to allow" in said and "workflow" in said:
        return EcdysisError(
            "GitHub refused a push because it carries a change under .github/workflows/, which GITHUB_TOKEN may never "
            "push. If the base's workflows changed during the round, run again. Otherwise use a GitHub App with the "
            f"`workflows` permission (Workflows: read and write), or a token with the `workflow` scope. It said: {said}"
        )
    if _DENIED.search(said):
        return EcdysisError(f"GitHub would not let the bot push. {grant('contents: write')} It said: {said}")
    if _PROTECTED.search(said):
        return Protected(
            "A branch rule stopped the bot's push. Under Settings > Rules and Settings > Branches, leave "
            f"`ecdysis/**` out of the rules or let the bot bypass them. GitHub said: {said}"
        )
    if _UNKNOWN.search(said):
        return EcdysisError(
            "git could not sign in to `origin`. The token goes only to the host in GITHUB_SERVER_URL; over SSH your "
            f"own key is used. {_NEW_TOKEN} It said: {said}"
        )
    return error


def _said(error: GithubException) -> str:
    data = error.data if isinstance(error.data, dict) else {}
    details = [each.get("message") if isinstance(each, dict) else each for each in data.get("errors") or ()]
    return ": ".join(str(part) for part in (data.get("message"), *details) if part) or "no reason given"
