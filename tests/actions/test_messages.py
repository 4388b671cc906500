import io
import json
import zipfile

import pytest

from ecdysis_bot.common.files import File
from ecdysis_bot.github.actions import messages
from ecdysis_bot.github.actions.messages import JobOrder, Result, fit_one_dispatch, read_result
from ecdysis_bot.results.trajectory import Message, ToolCall, Trajectory


def zipped(content, member="result.json", method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", method) as archive:
        archive.writestr(member, content)
    return buffer.getvalue()


def changing(path, mode="100644"):
    return zipped(json.dumps({"changes": {path: {"content": "", "mode": mode}}}))


def test_one_dispatch_holds_five_thousand_ordinary_ids_and_at_most_a_full_matrix():
    tasks = tuple(f"evals.test_airline::test_booking[case-{number}]" for number in range(5000))
    orders = [JobOrder(name=str(number), tasks=tasks[number::257]) for number in range(257)]
    assert fit_one_dispatch([JobOrder(name="all", tasks=tasks)])
    assert fit_one_dispatch(orders[:256])
    assert not fit_one_dispatch(orders)


def test_a_result_arrives_as_it_was_sent():
    said = Message(role="assistant", content="né 🐍", tool_calls=(ToolCall(name="look", arguments="{}"),))
    result = Result(
        trajectories=(
            Trajectory(task_id="7", reward=0.5, messages=(said,), reward_breakdown={"db": 0}, cost=0.1, trial=2),
            Trajectory(task_id="skipped", reward=None, skipped=True),
        ),
        changes={"agent/logo.png": File(content=bytes(range(256))), "agent/caf\udce9": None},
    )
    assert read_result(zipped(result.to_bytes())) == result


@pytest.mark.parametrize("reward", ["NaN", "Infinity", "1e999"])
def test_a_reward_that_is_not_finite_is_unscored(reward):
    result = read_result(zipped(f'{{"trajectories": [{{"task_id": "a", "reward": {reward}}}]}}'))
    assert result.trajectories[0].reward is None


FLAWED = {
    "no zip": b"text",
    "cut short": zipped("{}")[:-10],
    "another file": zipped("{}", "../result.json"),
    "unbounded method": zipped("{}", method=zipfile.ZIP_BZIP2),
    "no JSON": zipped(b"\xff"),
    "deep JSON": zipped("[" * 100_000),
    "no object": zipped('{"trajectories": [3]}'),
    "no task": zipped('{"trajectories": [{"reward": 1}]}'),
    "above the folder": changing("agent/../../x"),
    "absolute": changing("/x"),
    "git's own": changing("agent/.GIT/config"),
    "two paths in one": changing("a\0b"),
    "submodule": changing("agent/x", "160000"),
}


@pytest.mark.parametrize("flaw", FLAWED)
def test_a_flawed_artifact_is_no_result(flaw):
    assert read_result(FLAWED[flaw]) is None


def test_an_artifact_that_unpacks_too_large_is_no_result(monkeypatch):
    archive = zipped("{}" + " " * 2000)
    assert read_result(archive) == Result()
    monkeypatch.setattr(messages, "LARGEST_RESULT", 1000)
    assert read_result(archive) is None


def test_the_job_command_says_that_it_is_not_for_people(harness, tmp_path):
    (tmp_path / "event.json").write_text('{"inputs": {"orders": "typed by hand"}}')
    ran = harness.cli("job", "a", "--output", tmp_path, "--event", tmp_path / "event.json")
    assert ran.exit_code == 2
    assert "Start the train workflow" in ran.stderr
