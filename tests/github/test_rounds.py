"""Unattended rounds, from the first push to the last deleted branch."""

import os
import re
from itertools import pairwise

from ecdysis_bot.common.errors import EcdysisError
from tests.support.forge.team import TIDY
from tests.support.model_server import append, spec, write


def labels(pull):
    return [label["name"] for label in pull["labels"]]


def test_a_winner_lands_as_one_commit_and_its_pull_request_shows_as_merged(team, forge, harness, model, tmp_path):
    base, summary, seen = team.host(), tmp_path / "summary.md", {}
    harness.commit({"README.md": "Not pushed.\n"})
    harness.write({"agent/prompt.md": "Not committed.\n"})
    before = harness.head, harness.git("status", "--short"), harness.read(".git/config")

    def edit(_):
        seen.update(diff=forge.git("diff", "main", "refs/pull/1/head"), comments=forge.comments(1))
        return append("Mind beta.")

    model.script("editor", edit)
    ran = harness.cli("round", "--github", "--json", env=os.environ | {"GITHUB_STEP_SUMMARY": str(summary)})

    (record,), (pull,) = ran.lines, forge.pulls()
    assert (ran.exit_code, record["status"], record["merged"]) == (0, "merged", forge.tip()), ran.stderr
    assert forge.git("rev-list", "--parents", "-1", "main") == f"{record['merged']} {base}"
    assert forge.tip("main^{tree}") == forge.tip(f"{record['candidate']}^{{tree}}")
    assert pull["merged"] and labels(pull) == ["ecdysis:merged"] and forge.gate(record["merged"]) == "success"
    assert "0.33 → 0.67" in pull["body"] and "0.33 → 0.67" in summary.read_text()
    (review,) = forge.comments(1)
    assert seen["diff"] == "" and seen["comments"] == [review.rpartition("\n\n<details>")[0]]  # The Critic on the diff.
    assert "Tell the agent to mind beta." in seen["comments"][0] and "The critic has spoken." in seen["comments"][0]
    assert forge.branches() == TIDY and [r.status for r in team.rounds()] == ["merged"]
    assert before == (harness.head, harness.git("status", "--short"), harness.read(".git/config"))
    assert harness.git("branch", "--format=%(refname:short)").split() == TIDY
    requests = [str(request) for request in forge.proxy.requests]
    polls = sum(a == b and a.startswith("GET") for a, b in pairwise(requests))
    print(f"{len(requests)} API calls, of which {polls} poll")
    assert len(requests) - polls <= 30, requests


def test_a_loser_is_closed_with_the_reason_and_a_long_review_is_posted_whole(team, forge, model, monkeypatch):
    base, words = team.host(), [f"w{n}x" for n in range(20_000)]
    monkeypatch.setenv("SOME_API_KEY", "sk-very-private-value")
    model.script("analyst", " ".join(words) + " sk-very-private-value")
    model.script("editor", append("Be nice."))
    record = team.round()

    (pull,), comments = forge.pulls(), forge.comments(1)
    assert record.status == "rejected" and forge.tip() == base and forge.branches() == TIDY
    assert (pull["state"], pull["merged"], labels(pull)) == ("closed", False, ["ecdysis:rejected"])
    assert forge.gate(pull["head"]["sha"]) == "failure" and record.reason[:30] in comments[-1]
    assert len(comments) > 3 and re.findall(r"w\d+x", "".join(comments)) == words
    assert "sk-very-private-value" not in str(forge.proxy.requests)
    assert forge.git("merge-base", record.candidate, "ecdysis/history") == record.candidate


def test_a_round_without_a_spec_opens_no_pull_request(team, forge, harness):
    harness.commit({"agent/prompt.md": "Mind alpha, beta and gamma.\n"})
    team.host()
    assert team.round().status == "no_failures"
    assert not forge.pulls() and forge.branches() == TIDY and len(team.rounds()) == 1


def test_an_edit_to_a_workflow_never_reaches_the_server(team, forge):
    def editor(folder, *_):
        (folder / ".github/workflows").mkdir(parents=True)
        (folder / ".github/workflows/ci.yml").write_text("on: push\n")

    team.host()
    assert team.round(editor=editor).status == "rejected"
    assert "ci.yml" not in forge.git("rev-list", "--all", "--objects") and forge.branches() == TIDY


def test_a_base_that_moves_at_the_last_moment_is_not_overwritten(team, forge, harness, model):
    team.host(collector={"inputs": ["agent/**", "eval.py", "tasks.json"]})
    moved = []
    forge.proxy.before("GET", "/branches/main", lambda: moved.append(team.push("main", {"README.md": "New.\n"})))
    record = team.round()
    assert record.status == "merged" and forge.tip("main^") == moved[0] == record.base
    assert team.file("README.md") == "New." and "beta" in team.file()
    assert forge.pulls()[0]["merged"] and forge.branches() == TIDY and len(model.asked("editor")) == 1


def test_a_change_that_the_moved_base_makes_useless_does_not_land(team, forge):
    record = team.waiting_to_merge()
    assert forge.gate(record.candidate) == "success"
    forge.comment(1, "/ecdysis approve")
    moved = team.push("main", {"agent/more.md": "Mind beta.\n"})
    assert team.round().status == "rejected"
    assert forge.tip() == moved and forge.gate(record.candidate) == "pending" and forge.branches() == TIDY


def test_training_goes_on_from_each_merge_and_a_rollback_undoes_the_last(team, forge, model):
    team.host()
    model.script("moderator", spec(), spec("Tell the agent to mind gamma."))
    model.script("editor", append("Mind beta."), write("agent/more.md", "Mind gamma.\n"))
    with team.runner().project(github=True) as project:
        first, second = project.train(2)
    assert forge.git("rev-list", "-2", "main").split() == [second.merged, first.merged]

    undone = team.rollback("It annoys @someone")
    assert undone.reverted == forge.tip() and forge.tip("main^{tree}") == forge.tip(f"{first.merged}^{{tree}}")
    assert "It annoys @\u200bsomeone" in forge.comments(2)[-1] and labels(forge.pulls()[1]) == ["ecdysis:reverted"]

    clone = forge.clone()
    forge.git("revert", "--no-edit", first.merged, cwd=clone)
    forge.git("push", cwd=clone)
    with team.runner().project(github=True) as project:
        assert project.resume() is None
    assert labels(forge.pulls()[0]) == ["ecdysis:reverted"] and forge.tip() in forge.comments(1)[-1]


def test_what_a_failing_program_printed_is_not_posted(team, forge):
    team.host()

    def editor(*_):
        raise EcdysisError("It broke.\nA customer's raw trace")

    assert team.round(editor=editor).status == "error"
    assert "It broke." in forge.pulls()[0]["body"] and "raw trace" not in str(forge.proxy.requests)
