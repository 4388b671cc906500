"""What `doctor` can find out about the token and the base without changing anything."""

from ecdysis_bot.github.connection import Connection
from ecdysis_bot.github.protection import read_rules
from ecdysis_bot.github.pulls import STATUS_CONTEXT
from ecdysis_bot.github.refusals import PULL_REQUESTS_SETTING, USE_AN_APP, grant
from ecdysis_bot.report.wording import count, some


def permission_problems(connection: Connection) -> list[str]:
    """Each with its fix. What the token may not read counts as fine: a round explains a refusal when it meets one."""
    details = connection.details.raw_data
    problems = []
    if details.get("archived"):
        problems.append(f"{connection.name} is archived. Unarchive it under Settings > General.")
    # For an App or the Actions token every entry is false, whatever it may do.
    rights = details.get("permissions") or {}
    if rights.get("pull") and not rights.get("push"):
        problems.append(f"The token cannot push to {connection.name}. {grant('contents: write')}")
    answer = connection.read("actions/permissions/workflow")
    if answer and answer.get("can_approve_pull_request_reviews") is False and not connection.is_app:
        problems.append(f"Workflows may not open pull requests in {connection.name}. {PULL_REQUESTS_SETTING}")
    return problems


def workflows_have_app(connection: Connection) -> bool:
    """Only an admin's token can see which secrets there are."""
    places = ("actions", "environments/ecdysis")
    return connection.is_app or any(connection.read(f"{place}/secrets/ECDYSIS_APP_ID") for place in places)


def rules_that_need_a_person(connection: Connection, branch: str, *, on_actions: bool) -> list[str]:
    rules, found = read_rules(connection, branch), []
    if rules.approvals:
        found.append(
            f"{branch} needs {count(rules.approvals, 'approving review')}, so each round waits for a person. To merge "
            "unattended, put the bot's GitHub App on the rule's bypass list."
        )
    checks = [name for name in rules.checks if name != STATUS_CONTEXT]
    if checks and on_actions and not workflows_have_app(connection):
        found.append(
            f"{branch} requires {some(checks, 5)}. On a pull request made with GITHUB_TOKEN, workflows run only once a "
            f"person approves them, so each round would wait. {USE_AN_APP}"
        )
    if rules.signatures and not (on_actions or connection.is_app):
        found.append(f"{branch} takes only signed commits, and GitHub signs none for a personal token. {USE_AN_APP}")
    return found
