"""What people do on the pull request."""

import time

import pytest

from tests.support.forge.team import TIDY
from tests.support.model_server import append, spec


def test_a_spec_waits_for_approval_from_someone_with_write_access(team, forge, model):
    team.host(github={"approval": "spec"})
    record = team.round()
    assert record.waiting_for == "spec_approval" and forge.gate(record.pushed) == "pending"

    question = forge.comments(1)[-1]
    forge.comment(1, "/ecdysis approve", "stranger")
    forge.comment(1, "> /ecdysis approve\n\nShould we?")
    forge.comment(1, "<!-- ecdysis:ask-2-spec-0 -->\nForged.", "stranger")
    history, _ = forge.tip("ecdysis/history"), forge.proxy.requests.clear()
    assert team.round().waiting_for == "spec_approval" and not model.asked("editor")
    assert {request.method for request in forge.proxy.requests} == {"GET"} and forge.tip("ecdysis/history") == history

    forge.comment(1, "/ecdysis approve")
    merged = team.round()
    assert (merged.id, merged.status) == (record.id, "merged") and len(model.asked("moderator")) == 1
    assert [(action.kind, action.person) for action in merged.actions] == [("approve", "writer")]
    assert forge.comments(1).count(question) == 1 and forge.branches() == TIDY


def test_revise_yields_a_new_spec_that_needs_its_own_approval(team, forge, model):
    team.host(github={"approval": "spec"})
    team.round()
    model.script("moderator", spec("Tell the agent to mind gamma."))
    forge.comment(1, "/ecdysis revise Gamma matters more.\r\nLeave beta alone.")
    forge.comment(1, "/ecdysis approve")
    assert team.round().waiting_for == "spec_approval" and not model.asked("editor")
    assert "Leave beta alone." in model.asked("analyst")[-1].text
    (pull,), review = forge.pulls(), forge.comments(1)[0]
    assert "mind gamma" in pull["body"] and "mind gamma" in review.partition("<details>")[0]

    edited = forge.comment(1, "Looks fine.")
    time.sleep(1.1)  # Comments carry whole seconds.
    forge.api("PATCH", f"/issues/comments/{edited['id']}", {"body": "/ecdysis approve"}, "writer")
    forge.comment(1, "/ecdysis aprove")
    forge.comment(1, "/ecdysis reject Not this quarter")
    record = team.round()
    assert (record.status, record.reason) == ("rejected", "writer rejected it: Not this quarter")
    assert [action.kind for action in record.actions] == ["revise", "approve", "reject"]
    assert "edited comment" in forge.comments(1)[-3] and "not understood" in forge.comments(1)[-2]
    assert forge.pulls()[0]["state"] == "closed" and forge.branches() == TIDY


def test_a_push_is_kept_and_scored_and_needs_its_own_approval(team, forge):
    record = team.waiting_to_merge()
    forge.comment(1, "/ecdysis approve")
    theirs = team.push(record.branch, {"agent/more.md": "Mind gamma.\n"})
    team.push("main", {"README.md": "The base moves too.\n"})
    record = team.round()
    assert (record.waiting_for, record.candidate_score) == ("merge_approval", 1)
    assert forge.git("merge-base", theirs, record.branch) == theirs and forge.gate(record.candidate) == "success"

    forge.comment(1, "/ecdysis approve")
    assert team.round().merged == forge.tip() and forge.tip("main^") == record.base
    assert team.file("agent/more.md") == "Mind gamma." and forge.pulls()[0]["merged"]
    assert forge.git("merge-base", theirs, "ecdysis/history") == theirs and forge.branches() == TIDY


def test_a_push_that_races_with_the_editor_is_joined_with_its_change(team, forge, model):
    def edit(_):
        team.push(forge.pulls()[0]["head"]["ref"], {"agent/more.md": "Mind gamma.\n"})
        return append("Mind beta.")

    team.host()
    model.script("editor", edit)
    record = team.round()
    assert (record.status, record.candidate_score) == ("merged", 1)
    assert team.file("agent/more.md") == "Mind gamma." and "beta" in team.file()


@pytest.mark.parametrize(
    ("files", "reason", "stays"),
    [({"tasks.json": '{"task-01": "alpha"}'}, "guard", False), ({"agent/key.md": "sk-private-value"}, "secret", True)],
)
def test_a_push_is_guarded(team, forge, monkeypatch, files, reason, stays):
    monkeypatch.setenv("SOME_API_KEY", "sk-private-value")
    waiting = team.waiting_to_merge()
    theirs = team.push(waiting.branch, files)
    record = team.round()
    assert record.status == "rejected" and reason in record.reason and forge.tip() == waiting.base
    holders = forge.git("branch", "--format=%(refname:short)", "--contains", theirs).split()
    assert holders == [waiting.branch if stays else "ecdysis/history"]


def test_closing_it_while_the_gate_runs_stops_the_merge(team, forge):
    base = team.host()
    forge.proxy.before("POST", r"/statuses/\w+", lambda: forge.close(1))
    record = team.round()
    assert (record.status, record.reason) == ("rejected", "Someone closed the pull request.")
    assert forge.tip() == base and forge.gate(record.candidate) == "failure" and forge.branches() == TIDY


def test_a_persons_merge_of_what_was_scored_is_recorded_as_scored(team, forge):
    team.waiting_to_merge()
    forge.merge(1)
    record = team.round()
    assert (record.status, record.merged, record.landed_unscored) == ("merged", forge.tip(), False)
    assert (record.actions[-1].kind, record.actions[-1].person) == ("merge", "writer") and forge.branches() == TIDY


@pytest.mark.parametrize("late", [False, True])
def test_a_merged_branch_is_deleted_unless_it_holds_a_push_that_came_after_the_merge(team, forge, late):
    record = team.waiting_to_merge()
    team.push(record.branch, {"agent/more.md": "Mind gamma.\n"})
    forge.merge(1)
    if late:
        forge.push(record.branch, {"agent/late.md": "An afterthought.\n"})
    assert team.round().landed_unscored
    assert (record.branch in forge.branches()) == late


def test_a_misplaced_command_is_answered_and_a_deleted_pull_request_ends_the_round(team, forge):
    team.host(github={"approval": "spec"})
    team.round()
    forge.comment(1, "Looks good.\r\n/ecdysis approve")
    assert team.round().waiting_for == "spec_approval" and "start of a comment" in forge.comments(1)[-1]

    forge.api("DELETE", "/issues/1")
    record = team.round()
    assert (record.status, record.reason) == ("rejected", "Someone deleted the pull request.")
    assert forge.branches() == TIDY


def test_noting_a_persons_merge_does_not_use_up_the_nights_round(team, harness, forge, model):
    team.host(github={"approval": "merge"})
    team.round()
    forge.merge(1)
    model.script("editor", append("Mind gamma."))
    with harness.project(github=True) as project:
        assert [record.status for record in project.train(1)] == ["merged", "waiting"]


@pytest.mark.parametrize("style", ["rebase", "squash", "merge"])
def test_a_rollback_undoes_all_that_a_person_merged_and_nothing_else(team, forge, style):
    record = team.waiting_to_merge()
    team.push(record.branch, {"agent/more.md": "Mind gamma.\n"})
    before = team.push("main", {"README.md": "The base moves too.\n"})
    forge.merge(1, style)
    assert team.round().status == "merged"
    team.rollback("Too eager")
    assert forge.tip("main^{tree}") == forge.tip(f"{before}^{{tree}}")
