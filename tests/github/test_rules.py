"""Rounds under GitHub's required checks, rulesets, required signatures and merge queues."""

from datetime import timedelta

import pytest

from ecdysis_bot.api.onboarding import doctor, init
from ecdysis_bot.github import protected_merging
from tests.support.forge.messages import NO_PERMISSION, NOT_FOUND
from tests.support.forge.rules import ADMINS, QUEUE, SIGNATURES, THE_APP, BranchRules, checks, pull_request
from tests.support.forge.team import TIDY


@pytest.fixture
def rules(team, forge, tmp_path):
    team.host(collector={"inputs": ["agent/**", "eval.py", "tasks.json"]})
    return BranchRules(forge, tmp_path)


@pytest.fixture
def app(rules, forge, monkeypatch):
    rules.actor = "app"
    for name, value in forge.install_app().items():
        monkeypatch.setenv(name, value)


def head(forge):
    return forge.tip(forge.pulls()[-1]["head"]["label"])


def landed_as_scored(record, forge):
    assert (record.status, record.merged, record.landed_unscored) == ("merged", forge.tip(), False), record.reason
    assert forge.tip("main^") == record.base and forge.tip("main^{tree}") == forge.tip(f"{record.candidate}^{{tree}}")
    return forge.pulls()[0]["merged"] and forge.branches() == TIDY


@pytest.mark.parametrize("kind", ["ruleset", "classic"])
def test_a_round_waits_for_required_checks_and_lands_the_commit_that_they_passed(team, forge, rules, meanwhile, kind):
    getattr(rules, kind)(checks("tests", "lint", "ecdysis/gate"))
    seen = []

    def start():
        seen.append(head(forge))
        rules.report("tests", None, seen[0])
        forge.api("POST", f"/statuses/{seen[0]}", {"context": "lint", "state": "success"}, "writer")

    meanwhile += [start, *[lambda: None] * 7, lambda: rules.report("tests", "success", seen[0])]
    assert landed_as_scored(team.round(), forge) and [forge.tip()] == seen


def test_checks_that_outlast_the_run_keep_their_head_and_need_no_person(team, forge, rules):
    rules.ruleset(checks("tests"))
    record = team.round()
    assert record.waiting_for == "checks" and "tests" in record.reason and forge.tip() == record.base
    kept, history = head(forge), forge.tip("ecdysis/history")
    assert team.round().waiting_for == "checks" and forge.tip("ecdysis/history") == history
    rules.report("tests", "success", kept)
    assert landed_as_scored(team.round(), forge) and forge.tip() == kept


def test_an_approval_leaves_the_green_head_in_place(team, forge, rules, harness):
    harness.configure(github={"approval": "merge"})
    team.push("main", {"ecdysis.toml": harness.read("ecdysis.toml")})
    rules.ruleset(checks("tests"))
    assert team.round().waiting_for == "merge_approval"
    rules.report("tests", "success", green := head(forge))
    forge.comment(1, "/ecdysis approve")
    assert landed_as_scored(team.round(), forge) and forge.tip() == green


def test_a_failed_check_waits_to_be_run_again_and_then_ends_the_round(team, forge, rules, meanwhile, monkeypatch):
    rules.actor = "admin"
    rules.ruleset(checks("tests"), bypass=[ADMINS])
    meanwhile.append(lambda: rules.report("tests", "failure", head(forge)))
    assert "A required check failed: tests" in team.round().reason
    monkeypatch.setattr(protected_merging, "TIME_TO_RERUN", timedelta(0))
    record = team.round()
    assert record.status == "rejected" and "tests" in record.reason
    assert forge.tip() == record.base and forge.branches() == TIDY


def test_a_base_that_moves_during_the_checks_has_them_run_again(team, forge, rules, meanwhile):
    rules.ruleset(checks("tests"), pull_request())

    def passes():
        rules.report("tests", "success", head(forge))

    meanwhile += [lambda: (passes(), team.push("main", {"README.md": "New.\n"})), passes]
    assert landed_as_scored(team.round(), forge) and team.file("README.md") == "New." and not meanwhile


def test_a_rejection_during_the_checks_is_heard(team, forge, rules, meanwhile):
    rules.ruleset(checks("tests"))
    meanwhile.append(lambda: (rules.report("tests", "success", head(forge)), forge.comment(1, "/ecdysis reject No")))
    record = team.round()
    assert record.status == "rejected" and forge.tip() == record.base


def test_a_token_that_may_not_read_check_runs_goes_by_githubs_verdict(team, forge, rules, meanwhile):
    rules.actor = "admin"
    rules.classic(checks("tests"))
    forge.proxy.route("GET", "/check-runs", lambda *_: NO_PERMISSION)
    meanwhile.append(lambda: rules.report("tests", "success", head(forge)))
    assert landed_as_scored(team.round(), forge) and not rules.bypassed


@pytest.mark.parametrize("kind", ["ruleset", "classic", "classic on Enterprise Server"])
def test_an_admins_bypass_is_not_used_for_a_merge_or_a_rollback(team, forge, rules, kind):
    rules.actor = "admin"
    rules.ruleset(pull_request(1), bypass=[ADMINS]) if kind == "ruleset" else rules.classic(pull_request(1))
    if "Enterprise" in kind:
        forge.proxy.route("PUT", "/merge-async", lambda *_: NOT_FOUND)
    record = team.round()
    forge.comment(1, "/ecdysis approve")
    assert team.round().waiting_for == "merge_approval" and forge.tip() == record.base

    forge.api("POST", "/pulls/1/reviews", {"event": "APPROVED"}, "writer")
    assert landed_as_scored(team.round(), forge)
    assert team.rollback("No").reverted is None and len(forge.pulls()) == 2 and not rules.bypassed


def test_a_person_who_is_exempt_from_the_rules_lends_that_to_no_merge(team, forge, rules):
    rules.actor = "admin"
    rules.ruleset({"type": "update"}, bypass=[ADMINS | {"bypass_mode": "exempt"}])
    record = team.round()
    assert "exempt" in record.reason and forge.tip() == record.base


@pytest.mark.parametrize("mode", ["always", "pull_request"])
def test_an_apps_own_bypass_is_used_and_other_rulesets_still_hold(team, forge, rules, app, meanwhile, mode):
    rules.ruleset(pull_request(1), bypass=[THE_APP | {"bypass_mode": mode}])
    rules.ruleset(checks("tests"))
    meanwhile.append(lambda: rules.report("tests", "success", head(forge)))
    assert landed_as_scored(team.round(), forge) and rules.bypassed == ["pull_request"]


def test_an_app_does_not_use_the_bypass_of_a_role(team, forge, rules, app):
    rules.administers = True
    rules.ruleset({"type": "update"}, bypass=[ADMINS])
    record = team.round()
    assert record.waiting_for == "merge_approval" and forge.tip() == record.base


def test_a_required_pull_request_is_merged_by_a_method_that_is_allowed(team, forge, rules):
    rules.ruleset(pull_request(methods=["rebase"]))
    assert landed_as_scored(team.round(), forge)


@pytest.mark.parametrize("kind", ["ruleset", "classic"])
def test_under_required_signatures_github_signs_the_merge_and_the_rollback(team, forge, rules, app, kind):
    getattr(rules, kind)(SIGNATURES)
    assert landed_as_scored(team.round(), forge) and rules.is_signed("main")
    team.rollback("No")
    assert rules.is_signed(head(forge)) and "beta" not in forge.git("show", f"{head(forge)}:agent/prompt.md")


def test_a_persons_commits_are_squashed_to_be_signed_and_stay_in_the_history(team, forge, rules, app):
    rules.ruleset(SIGNATURES, checks("tests"))
    theirs = team.push(team.round().branch, {"agent/more.md": "Mind gamma.\n"})
    assert team.round().waiting_for == "checks"
    rules.report("tests", "success", signed := head(forge))
    assert landed_as_scored(team.round(), forge) and forge.tip() == signed
    assert team.file("agent/more.md") == "Mind gamma." and forge.git("merge-base", theirs, "ecdysis/history") == theirs


def test_a_personal_token_cannot_sign_and_says_what_can(team, forge, rules):
    rules.ruleset(SIGNATURES)
    record = team.round()
    assert "signed commits" in record.reason and "ECDYSIS_APP_ID" in record.reason and forge.tip() == record.base


def test_a_merge_queue_is_joined_only_at_its_front(team, forge, rules, meanwhile):
    rules.ruleset(QUEUE)
    rules.queue.append(98)
    seen = []

    def look():
        seen.append(rules.queue.copy())

    meanwhile += [look, rules.queue.clear, lambda: (look(), rules.queue.insert(0, 99)), look, rules.queue.clear]
    meanwhile.append(rules.run_queue)
    assert landed_as_scored(team.round(), forge) and seen == [[98], [1], [99]]


def test_a_base_that_moves_takes_the_pull_request_out_of_the_queue(team, forge, rules, meanwhile):
    rules.classic(QUEUE)
    meanwhile.append(lambda: team.push("main", {"agent/more.md": "Mind beta.\n"}))
    assert team.round().status == "rejected" and not rules.queue


def test_a_pull_request_that_the_queue_drops_is_not_put_back_in_that_run(team, forge, rules, meanwhile):
    rules.ruleset(QUEUE)
    meanwhile.append(rules.queue.clear)
    assert "dropped" in team.round().reason and not rules.queue


def test_doctor_says_what_would_hold_up_a_night(forge, rules, harness, request):
    def warnings():
        found = [each for each in doctor(harness.folder) if each.topic in ("rules", "ci", "minutes")]
        assert any("Actions minutes" in each.text for each in found)
        return [each.text for each in found if each.status == "warn" and each.topic != "minutes"]

    init(harness.folder, github=True)
    workflows = {"deploy.yml": "on:\n  push:\n\njobs: {}\n", "stale.yml": "on: issues # no push\njobs:\n  push: {}\n"}
    harness.commit({f".github/workflows/{name}": text for name, text in workflows.items()})
    rules.ruleset(checks("tests"), pull_request(2), bypass=[THE_APP])
    reviews, required, merges = warnings()
    assert "2 approving reviews" in reviews and "requires tests" in required
    assert "so deploy.yml would not run" in merges and "ECDYSIS_APP_ID" in merges
    request.getfixturevalue("app")
    assert warnings() == []
