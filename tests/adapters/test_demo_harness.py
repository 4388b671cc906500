"""The demo harness keeps to the collector protocol."""

import json
import shutil
import subprocess
import sys
import threading

import pytest

from ecdysis_bot import Project
from ecdysis_bot.api.demo import create_demo
from ecdysis_bot.common.bundled import ADAPTERS
from ecdysis_bot.config import parse_config
from ecdysis_bot.llm.embedded import serve_embedded
from ecdysis_bot.llm.embedded.chat_format import Completion, Refusal
from ecdysis_bot.llm.embedded.server import ChatServer


@pytest.fixture
def harness(tmp_path):
    return shutil.copytree(ADAPTERS / "demo", tmp_path / "demo")


@pytest.fixture
def replies():
    """What the model says, in order. When they run out, it is down."""
    return []


@pytest.fixture
def url(replies):
    def complete(_):
        if not replies:
            raise Refusal("Down.", status=503)
        return Completion(
            text=replies.pop(0), finish_reason="stop", prompt_tokens=1, cached_tokens=0, completion_tokens=1
        )

    with ChatServer(complete) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server.base_url
        server.shutdown()


def collect(harness, tasks=None, **env):
    if tasks is not None:
        (harness.parent / "tasks.json").write_text(json.dumps(tasks))
        env["ECDYSIS_TASKS"] = str(harness.parent / "tasks.json")
    env["ECDYSIS_OUTPUT"] = str(harness.parent)
    subprocess.run([sys.executable, "-m", "evals.run"], cwd=harness, env=env, check=True)
    return [json.loads(line) for line in (harness.parent / "results.jsonl").read_text().splitlines()]


@pytest.mark.parametrize(
    ("task", "reply", "reward", "reason"),
    [
        ("train-01", "leeds.", 1, ""),
        ("train-02", "It is order 48213.", 1, ""),
        ("train-01", "The city is Leeds.", 0, "value alone"),
        ("train-05", "Porto", 0, "not the value"),
        ("train-14", "twelve", 0, "digits"),
        ("train-17", "123456", 0, "does not give"),
    ],
)
def test_the_grader_gives_its_reason(harness, url, replies, task, reply, reward, reason):
    replies.append(reply)
    [line] = collect(harness, [task], ECDYSIS_MODEL_URL=url)
    assert (line["task_id"], line["reward"]) == (task, reward)
    assert reason in line["feedback"]


def test_an_outage_is_unscored_and_every_test_task_exists(harness, url):
    lines = collect(harness, ECDYSIS_MODEL_URL=url)
    assert {line["reward"] for line in lines} == {None}
    held_out = parse_config((harness / "ecdysis.toml").read_bytes()).tasks.test
    assert [line["task_id"] for line in lines if line["task_id"].startswith("test-")] == list(held_out)


def test_a_broken_agent_fails_with_the_reason(harness, url):
    (harness / "agent/tidy.py").write_text("import absent")
    [line] = collect(harness, ["train-01"], ECDYSIS_MODEL_URL=url)
    assert line["reward"] == 0
    assert "absent" in line["feedback"]


def test_a_hosted_model_is_taken_from_the_config(harness, url, replies):
    config = harness / "ecdysis.toml"
    config.write_text(config.read_text().replace('"embedded"', f'"hosted"\nbase_url = "{url}"'))
    replies.append("Leeds")
    assert collect(harness, ["train-01"])[0]["reward"] == 1


@pytest.mark.real_model
def test_the_real_model_passes_some_tasks_and_shows_the_flaw(harness):
    with serve_embedded() as base_url:
        lines = collect(harness, ECDYSIS_MODEL_URL=base_url)
    assert any(line["reward"] == 1 for line in lines)
    assert sum("value alone" in line["feedback"] for line in lines) >= len(lines) / 3


@pytest.mark.real_model
def test_the_demo_merges_a_change_that_also_raises_the_test_score(tmp_path):
    create_demo(tmp_path / "demo", "embedded")
    with Project(tmp_path / "demo") as project:
        rounds = project.train(3)
    assert any(record.merged for record in rounds)
    assert rounds[-1].test.candidate > rounds[-1].test.base
