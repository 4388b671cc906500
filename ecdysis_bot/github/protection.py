"""The rules that the bot has to meet on a branch, from its classic protection and its rulesets."""

from typing import Any
from urllib.parse import quote

from ecdysis_bot.common.frozen import Frozen
from ecdysis_bot.github.connection import Connection

Json = dict[str, Any]

_ALWAYS_MET = {"creation", "deletion", "non_fast_forward", "required_linear_history"}
_MET_BY_A_PUSH = {"required_status_checks", "required_signatures"}


class Rules(Frozen):
    binding: bool = False
    """Whether there is any rule to meet, including those that the token may not read."""
    checks: tuple[str, ...] = ()
    approvals: int = 0
    signatures: bool = False
    pull_request: bool = False
    """Whether the server has to do the merge."""
    methods: tuple[str, ...] = ("squash", "rebase", "merge")
    """The merge methods that are allowed, the best first."""
    own_token: bool = False
    """The token has no bypass that was meant for a person, so whatever GitHub lets it do is allowed."""
    exempt: bool = False
    """GitHub would not hold this token to the rules even when asked to."""


def read_rules(connection: Connection, branch: str) -> Rules:
    allowed = connection.details.raw_data
    names = {"squash": "allow_squash_merge", "rebase": "allow_rebase_merge", "merge": "allow_merge_commit"}
    methods = tuple(method for method, name in names.items() if allowed.get(name) is not False)
    rules = Rules(methods=methods, own_token=connection.is_app or connection.is_actions_token)
    rules = _with_classic(rules, connection, quote(branch))
    active = [r for r in connection.read_list(f"rules/branches/{quote(branch)}") or () if r["type"] not in _ALWAYS_MET]
    for number in dict.fromkeys(rule.get("ruleset_id") for rule in active):
        ruleset = connection.read(f"rulesets/{number}") or {}
        rules = _with_ruleset(rules, connection, ruleset, [r for r in active if r.get("ruleset_id") == number])
    return rules


def _with_classic(rules: Rules, connection: Connection, name: str) -> Rules:
    branch = connection.read(f"branches/{name}") or {}
    summary = branch.get("protection") or {}
    if not branch.get("protected") or summary.get("enabled") is False:
        return rules
    details = connection.read(f"branches/{name}/protection")  # Only with the right to administer.
    checks = ((details or summary).get("required_status_checks") or {}).get("contexts") or ()
    rules = rules.replace(binding=True, checks=tuple(checks))
    if details is None:
        is_admin = (connection.details.raw_data.get("permissions") or {}).get("admin")
        return rules.replace(pull_request=bool(is_admin) and not rules.own_token)
    reviews = details.get("required_pull_request_reviews") or {}
    rules = rules.replace(signatures=_is_on(details, "required_signatures"))
    if any(
        connection.is_own_app(app["id"]) for app in reviews.get("bypass_pull_request_allowances", {}).get("apps", ())
    ):
        return rules
    return rules.replace(
        approvals=reviews.get("required_approving_review_count", 0),
        pull_request=bool(reviews or details.get("restrictions")) or _is_on(details, "lock_branch"),
        own_token=False,  # Whoever can read this may have an admin's bypass.
    )


def _with_ruleset(rules: Rules, connection: Connection, ruleset: Json, active: list[Json]) -> Rules:
    bypass = ruleset.get("current_user_can_bypass", "never")
    if bypass != "never":
        if not _bypass_is_the_bots(connection, ruleset):
            rules = rules.replace(own_token=False)
        elif bypass == "pull_requests_only":
            return rules.replace(binding=True, pull_request=True)
        else:
            return rules
    for rule in active:
        kind, settings = rule["type"], rule.get("parameters") or {}
        checks = (check["context"] for check in settings.get("required_status_checks", ()))
        rules = rules.replace(
            binding=True,
            checks=tuple(dict.fromkeys((*rules.checks, *checks))),
            approvals=max(rules.approvals, settings.get("required_approving_review_count", 0)),
            signatures=rules.signatures or kind == "required_signatures",
            pull_request=rules.pull_request or kind not in _MET_BY_A_PUSH,
            methods=tuple(each for each in rules.methods if each in settings.get("allowed_merge_methods", [each])),
            exempt=rules.exempt or (bypass == "exempt" and kind not in _MET_BY_A_PUSH),
        )
    return rules


def _bypass_is_the_bots(connection: Connection, ruleset: Json) -> bool:
    """The list is shown only to a token that may edit the ruleset. Such an App may bypass by its role instead."""
    if "bypass_actors" not in ruleset:
        return connection.is_app
    apps = (actor["actor_id"] for actor in ruleset["bypass_actors"] if actor["actor_type"] == "Integration")
    return any(map(connection.is_own_app, apps))


def _is_on(details: Json, setting: str) -> bool:
    return bool((details.get(setting) or {}).get("enabled"))
