"""The generated workflows, run by act. test_act.py starts these tests in a loopback-only network namespace."""

import re
from itertools import groupby

import pytest

from ecdysis_bot.config import parse_config
from ecdysis_bot.github.workflows.generate import workflow_files
from tests.actions.act import Act
from tests.actions.conftest import SOURCE
from tests.support.harness import EVAL, TASKS, Harness

SECRETS = {"EVAL_KEY": "eval-0123456789", "OPENAI_API_KEY": "model-0123456789"}
CHECKS = """
import os
assert os.environ["EVAL_KEY"] and not {"OPENAI_API_KEY", "GITHUB_TOKEN"} & set(os.environ)
"""


@pytest.fixture
def act(forge, tmp_path):
    return Act(forge, tmp_path, SECRETS)


def publish(harness, forge, folder, source):
    files = workflow_files(parse_config(harness.read("ecdysis.toml").encode()), folder, source)
    harness.commit({harness.path / name: text for name, text in files.items()})
    forge.host(harness.path)


def succeeded(done):
    assert done.returncode == 0, done.stdout
    return done.stdout


def test_a_scheduled_round_with_two_shards_merges_and_is_rolled_back(act, forge, model, tmp_path):
    harness = Harness(tmp_path / "harness", model.url, subfolder="my agent")
    harness.write({"eval.py": CHECKS + EVAL})
    harness.configure(
        collector={"jobs": 2, "secrets": ["EVAL_KEY"]}, tasks={"train": [*TASKS]}, gate={"rule": "strict"}
    )
    publish(harness, forge, "my agent", SOURCE)
    [train], [rollback] = (
        [path.name for path in harness.path.glob(f".github/*/*-{kind}*")] for kind in ("train", "rollback")
    )

    log = succeeded(act.run(train, "schedule"))

    assert f"uv was asked to: tool install --python 3.12 ecdysis-bot @ git+{SOURCE}" in log
    assert forge.git("show", "main:my agent/agent/prompt.md") == "Mind alpha.\nMind beta.", log
    assert [len(run.shards) for run in act.service.runs] == [1, 2, 2, 2]  # The last checks the base again.
    assert forge.gate(act.service.runs[2].inputs["commit"]) == "success"
    assert "0.33 → 0.67" in log.partition("Summary -")[2]
    assert not act.service.stored()
    # Looks at runs and their artifacts are polling, and so is a look that repeats the one before.
    sent = [str(request) for request in forge.proxy.requests if request.path.startswith("/repos/")]
    sent = [each for each, _ in groupby(sent) if not re.match(r"GET .*/actions/.*runs", each)]
    print(f"{len(sent)} API calls, polling aside")
    # A dispatch is one call, and each of its jobs has an artifact to download and to delete.
    most = 16 + sum(1 + 2 * len(run.shards) for run in act.service.runs)

    reason = '--it was $(wrong) and "worse"'
    succeeded(act.run(rollback, "workflow_dispatch", {"inputs": {"reason": reason}}))
    assert forge.git("show", "main:my agent/agent/prompt.md") == "Mind alpha."
    assert reason in forge.git("log", "-1", "--format=%B", "main")
    assert len(sent) <= most, sent


def test_only_a_writers_command_wakes_the_rounds_own_harness_and_no_new_round_starts(act, forge, harness):
    harness.configure(github={"approval": "spec"})
    harness.commit(workflow_files(parse_config(harness.read("ecdysis.toml").encode()), "other", SOURCE))
    publish(harness, forge, "", SOURCE)
    number = harness.round(github=True).pull_request.number

    def comment(workflow, person, body):
        assert not act.service.runs
        forge.comment(number, body, person)
        issue = {"number": number, "pull_request": {"url": "any"}}
        event = {"action": "created", "issue": issue, "comment": {"body": body, "user": {"login": person}}}
        return succeeded(act.run(workflow, "issue_comment", event))

    assert "Wake the bot" not in comment("ecdysis-comment.yml", "writer", "Looks fine.")
    assert "| Only people with write access" in comment("ecdysis-comment.yml", "stranger", "/ecdysis approve")
    assert "| This round is another harness's" in comment("ecdysis-comment.other.yml", "writer", "/ecdysis reject No.")
    comment("ecdysis-comment.yml", "writer", "/ecdysis reject No.")

    act.service.runs[0].over.wait()
    assert [(run.workflow, run.inputs) for run in act.service.runs] == [("ecdysis-train.yml", {"action": "resume"})]
    assert [pull["state"] for pull in forge.pulls()] == ["closed"], act.logs


def test_a_schedule_does_nothing_in_a_repository_that_is_not_set_up(act, forge, harness):
    publish(harness, forge, "", None)
    assert "Install ecdysis-bot" not in succeeded(act.run("ecdysis-train.yml", "schedule"))
    assert not forge.proxy.requests
