"""What passes through the proxy, and GitHub's refusals in its own words."""

from dataclasses import dataclass, field
from typing import Any


@dataclass
class Request:
    method: str
    path: str
    query: dict
    body: Any
    token: str

    def __str__(self):
        return f"{self.method} {self.path}"


@dataclass
class Reply:
    status: int = 200
    body: Any = None
    """Bytes go out as they are, anything else as JSON."""
    headers: dict = field(default_factory=dict)


def invalid(resource, message):
    return Reply(422, {"message": "Validation Failed", "errors": [{"resource": resource, "message": message}]})


NOT_FOUND = Reply(404, {"message": "Not Found"})
BAD_GATEWAY = Reply(502, {"message": "Server Error"})
BAD_CREDENTIALS = Reply(401, {"message": "Bad credentials"})
NO_PERMISSION = Reply(403, {"message": "Resource not accessible by integration"})
PULL_REQUESTS_OFF = Reply(403, {"message": "GitHub Actions is not permitted to create or approve pull requests."})
NO_NEW_LABELS = Reply(403, {"message": "You do not have permission to create labels on this repository."})
RATE_LIMIT = Reply(
    403,
    {"message": "API rate limit exceeded for installation ID 1."},
    {"X-RateLimit-Limit": "1000", "X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "4102444800"},
)
SECONDARY_RATE_LIMIT = Reply(
    403,
    {"message": "You have exceeded a secondary rate limit. Please wait a few minutes before you try again."},
    {"Retry-After": "0"},
)

WORKFLOW_PUSH = (
    "refusing to allow a GitHub App to create or update workflow `.github/workflows/ci.yml` "
    "without `workflows` permission"
)
PROTECTED_PUSH = "error: GH006: Protected branch update failed for refs/heads/main."
WORKFLOW_CHECK_TIMEOUT = (
    "Unable to determine if workflow can be created or updated due to timeout; `workflows` scope may be required."
)
