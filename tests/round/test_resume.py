"""After a kill, the next run goes on and repeats only what was in flight."""

import signal

import pytest

from tests.support.harness import EVAL


def kill_at(harness, model, role, how=signal.SIGKILL):
    def strike(_):
        process.send_signal(how)
        process.wait()
        return "Too late."

    model.script(role, strike)
    with harness.start("round") as process:
        process.stdout.read()
    model.requests.clear()
    return process.returncode


@pytest.fixture
def calls(harness, tmp_path):
    """One line for each call of the collector."""
    path = tmp_path / "calls"
    harness.commit({"eval.py": f"print(file=open({str(path)!r}, 'a'), flush=True)\n{EVAL}"})
    harness.configure(gate={"rule": "strict"})
    return path


@pytest.mark.parametrize(
    ("role", "how", "exit_code", "left"), [("engineer", signal.SIGKILL, -9, 5), ("editor", signal.SIGINT, 130, 1)]
)
def test_it_repeats_only_the_call_in_flight(harness, model, calls, role, how, exit_code, left):
    assert kill_at(harness, model, role, how) == exit_code
    (unfinished,) = harness.rounds()
    record = harness.round()
    assert (record.id, record.status, record.usage.model_calls) == (unfinished.id, "merged", 8)
    assert (model.requests[0].role, len(model.requests)) == (role, left)
    assert len(calls.read_text()) == 3  # The base, the candidate, and the base again.


@pytest.mark.parametrize("change", ["harness", "model"])
def test_a_change_in_between_reuses_no_stale_turn(harness, model, change):
    kill_at(harness, model, "editor")
    if change == "harness":
        harness.commit({"agent/prompt.md": "Mind alpha, always.\n"})
    else:
        harness.configure(model={"name": "another"})
    assert (harness.round().status, len(model.requests)) == ("merged", 9)


def test_a_kill_between_landing_and_recording_does_not_land_twice(harness):
    record = harness.round()
    harness.git("update-ref", "refs/heads/ecdysis/history", "ecdysis/history^")
    assert not harness.rounds()[0].finished
    again = harness.round()
    assert (again.id, again.merged, harness.head) == (record.id, record.merged, record.merged)
