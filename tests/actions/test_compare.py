"""`/ecdysis compare` on a person's pull request. Gitea has no log of pushes, so the proxy stands in for GitHub's."""

import json
import os
import subprocess
from datetime import UTC, datetime, timedelta

import pytest
from click.testing import CliRunner

from ecdysis_bot.api.pull_comparison import PullComparison
from ecdysis_bot.cli import main
from ecdysis_bot.common.errors import EcdysisError, UsageError
from ecdysis_bot.evaluation.collectors.protocol import Call
from tests.actions.test_workflows import workflow
from tests.support.forge.messages import Reply
from tests.support.programs import require

BETTER = {"agent/prompt.md": "Mind alpha and beta.\n"}


class Proposal:
    """Pull request 1, from the branch `idea` of `writer`."""

    def __init__(self, hosted, files=BETTER, **config):
        self.hosted, self.forge = hosted, hosted.forge
        hosted.publish(**{"gate": {"rule": "strict"}} | config)
        self.forge.proxy.route("GET", "^/user", lambda *_: Reply(200, {"login": "bot"}))
        self.forge.api("POST", "/branches", {"new_branch_name": "idea"})
        self.head = self.forge.push("idea", files)
        self.forge.api("POST", "/pulls", {"base": "main", "head": "idea", "title": "An idea"}, "writer")
        # Jobs get only what origin has, and the coordinator's own commits are in another clone.
        hosted.service.execute = self._work
        self.clone = self.forge.clone()

    def _work(self, run):
        if "job" in run.workflow:
            self.forge.git("fetch", "origin", "+refs/*:refs/fetched/*", cwd=self.hosted.harness.path)
            self.hosted.work(run)

    def pushed(self, commit, seconds_ago, person="writer"):
        when = f"{datetime.now(UTC) - timedelta(seconds=seconds_ago):%Y-%m-%dT%H:%M:%SZ}"
        push = {"ref": "refs/heads/idea", "after": commit, "timestamp": when, "actor": {"login": person}}
        self.forge.proxy.route("GET", "/activity", lambda *_: Reply(200, [push]))

    def answer(self, comment, number=1):
        with PullComparison(self.clone, number, comment["id"]) as comparison:
            return comparison.answer() and self.forge.comments(number)[-1]

    def ask(self, argument="", person="writer", number=1):
        return self.answer(self.forge.comment(number, f"/ecdysis compare {argument}", person), number)

    def wake(self, comment, folder):
        """Runs the comment workflow's script."""
        require("jq")
        [step] = workflow("comment")["jobs"]["wake"]["steps"]
        (event := folder / "event.json").write_text(json.dumps({"comment": comment}))
        env = {"PERSON": comment["user"]["login"], "PULL_REQUEST": "1", "COMMENT": str(comment["id"])}
        env |= {"BRANCH": "main", "HARNESS": ".", "GITHUB_EVENT_PATH": str(event)}
        subprocess.run(["bash", "-ec", step["run"]], env={**os.environ, **env}, check=True)

    def ran(self, commit):
        commits = [run.inputs["commit"] for run in self.hosted.runs if "job" in run.workflow]
        return any(self.forge.tip(f"{each}^{{tree}}") == self.forge.tip(f"{commit}^{{tree}}") for each in commits)

    def refs(self):
        return self.forge.git("for-each-ref", "refs/heads", "refs/ecdysis")


def test_a_writers_comment_gets_the_verdict_once_and_changes_nothing(hosted, forge, tmp_path):
    proposal = Proposal(hosted, gate={})
    proposal.pushed(proposal.head, 5)
    before = proposal.refs()
    proposal.wake(forge.comment(1, "/ecdysis compare", "stranger"), tmp_path)
    proposal.wake(forge.comment(1, "You could say\n/ecdysis compare"), tmp_path)
    assert not hosted.runs
    proposal.wake(comment := forge.comment(1, "/ecdysis compare"), tmp_path)
    [run] = hosted.runs
    assert (run.workflow, run.inputs) == ("ecdysis-compare.yml", {"number": "1", "comment": str(comment["id"])})

    words = ["-C", str(proposal.clone), "answer", "--pull-request", "1", "--comment", run.inputs["comment"]]
    done = CliRunner().invoke(main, words)

    assert done.exit_code == 0, done.output
    answer = forge.comments(1)[-1]
    assert "## Better: 0.33 → 0.67" in answer and proposal.head in answer and "task-05" in answer
    assert proposal.ran("main") and proposal.ran(proposal.head)
    assert {(job.workflow, job.branch, job.inputs["base"]) for job in hosted.runs[1:]} == {
        ("ecdysis-job.yml", "main", forge.tip())
    }
    assert proposal.refs() == before and not hosted.service.stored()
    runs = len(hosted.runs)
    assert not proposal.answer(comment) and len(hosted.runs) == runs


def test_each_refusal_runs_nothing(hosted, forge):
    proposal = Proposal(hosted)
    assert not proposal.ask(proposal.head, "stranger")
    assert not proposal.answer(forge.comment(1, f"> /ecdysis compare {proposal.head}"))
    assert "full 40-digit id" in proposal.ask()  # The server has no log.
    for push in ((proposal.head, -30), (proposal.head, 5, "bot"), (forge.tip(), 600)):
        proposal.pushed(*push)
        assert "may have changed" in proposal.ask()
    proposal.pushed(proposal.head, 600)
    assert "not understood" in proposal.ask(proposal.head[:12])
    assert "not understood" in proposal.ask(f"\nthe one before {proposal.head}")
    assert "changes nothing" in proposal.ask(forge.tip())
    unpushed = forge.git("commit-tree", "-m", "Private", "HEAD^{tree}", cwd=proposal.clone)
    assert "not on this pull request's branch" in proposal.ask(unpushed)

    comment = forge.comment(1, "/ecdysis compare")

    def edited(request, _):
        reply = forge.proxy.forward(request)
        for each in reply.body:
            if each["id"] == comment["id"]:
                each["updated_at"] = "2100-01-01T00:00:00Z"
        return reply

    forge.proxy.route("GET", "/issues/1/comments", edited)
    assert "edited comment" in proposal.answer(comment)

    forge.push("main", {"agent/prompt.md": "Mind gamma.\n"})
    assert "conflicts with the base" in proposal.ask()
    forge.api("POST", "/branches", {"new_branch_name": "other"})
    forge.api("POST", "/pulls", {"base": "other", "head": "idea", "title": "Elsewhere"})
    assert "branch that the bot trains" in proposal.ask(number=2)
    forge.close(1)
    assert "is closed" in proposal.ask()
    assert not hosted.runs


def test_a_fork_is_never_run_and_its_author_cannot_answer_for_the_bot(hosted, forge):
    proposal = Proposal(hosted)
    forge.api("POST", "/forks", {}, "stranger")
    forge.api("POST", "/pulls", {"base": "main", "head": "stranger:idea", "title": "From afar"}, "stranger")
    comment = forge.comment(2, f"/ecdysis compare {proposal.head}")
    with PullComparison(proposal.clone, 2, comment["id"]) as comparison:
        forge.comment(2, f"<!-- ecdysis:{comparison.job_scope} -->\nBetter", "stranger")
    assert "fork is never run" in proposal.answer(comment, 2)
    assert not hosted.runs


def test_the_named_commit_runs_on_the_newer_base_and_under_its_config(hosted, forge):
    proposal = Proposal(hosted, {"agent/prompt.md": "Nothing.\n", "ecdysis.toml": "broken"})
    forge.push("main", {"agent/more.md": "Mind gamma.\n"})
    later = forge.push("idea", BETTER)
    answer = proposal.ask(proposal.head)
    assert "## Regression: 0.67 → 0.33" in answer and "outside `editable`" in answer
    assert not any(later in forge.git("rev-list", run.inputs["commit"]) for run in hosted.runs)


def test_an_error_is_answered_without_what_the_program_printed(hosted):
    proposal = Proposal(hosted, collector={"setup": "echo raw $((6 * 7)) trace; exit 3"})
    with pytest.raises(EcdysisError, match="raw 42 trace"):
        proposal.ask(proposal.head)
    [_, answer] = hosted.forge.comments(1)
    assert "No verdict" in answer and "setup" in answer and "raw 42" not in answer


def test_the_budget_holds(hosted):
    proposal = Proposal(hosted, budget={"rollouts": 12})
    answer = proposal.ask(proposal.head)
    assert "budget" in answer and "Better" not in answer
    assert proposal.ran("main") and not proposal.ran(proposal.head)


def test_a_comparison_leaves_the_results_of_a_rounds_jobs_alone(hosted):
    proposal = Proposal(hosted)
    work, hosted.service.execute = hosted.service.execute, lambda run: None
    with hosted.short_of_time(), hosted.project() as project, pytest.raises(EcdysisError, match="time"):
        list(project.runners.collector.collect([Call(commit=project.base_commit, tasks=None, seed=1)]))
    hosted.work(hosted.runs[0])
    hosted.service.execute, left = work, hosted.service.stored()
    assert "## Better" in proposal.ask(proposal.head)
    assert left and hosted.service.stored() == left


def test_outside_actions_no_pull_request_is_run(harness, monkeypatch):
    monkeypatch.delenv("GITHUB_ACTIONS", raising=False)
    with pytest.raises(UsageError, match="Only the workflows"):
        PullComparison(harness.path, 1, 1)


def test_on_a_round_the_command_is_explained_and_holds_nothing(harness, forge):
    harness.configure(github={"approval": "spec"})
    forge.host(harness.path)
    number = harness.round(github=True).pull_request.number
    forge.comment(number, "/ecdysis compare")
    harness.round(github=True)
    [reply] = [body for body in forge.comments(number) if "people's own pull requests" in body]
    assert reply.startswith("<!-- ecdysis:reply-")
