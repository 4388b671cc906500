"""What the roles can look up, and what they cannot."""

import signal

import pytest

from ecdysis_bot import ModelConfig, Trajectory, review
from ecdysis_bot.report import markdown
from tests.support.model_server import append

RUNS = [
    Trajectory(task_id=str(n), reward=n > 2, input=f"Question {n}", feedback="too slow" * (n < 3)) for n in range(5)
]


def results(model, role="analyst"):
    return model.asked(role)[1].body["messages"][-1]["content"]


def test_a_role_reads_and_searches_and_then_takes_its_turn(harness, model):
    actions = '<read_run task="task-09"/>\n<search_runs text="OVERLOOKED|nowhere"/>\n<read_file path="agent/agent.py"/>'
    model.script("analyst", f"Let me look.\n{actions}", "Name beta.")
    record = harness.round()

    assert all(s in results(model) for s in ("overlooked gamma", "8 of 8 failing runs and 0 of 4 passing", "def solve"))
    turn = record.transcript[0]
    assert (turn.text, turn.looked_at[0], len(turn.looked_at)) == ("Name beta.", "read run task-09", 3)
    assert "<summary>Analyst, pass 1: 3 look-ups</summary>\n\n- read run task-09" in "".join(
        markdown.review_sections(record)
    )


def test_no_tool_reaches_a_withheld_task_a_secret_or_another_file(harness, model, monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", "k3y-0f-the-sh0p-12345")
    harness.commit({"agent/settings.txt": "key = k3y-0f-the-sh0p-12345\n"})
    harness.configure(tasks={"test": ["task-12"]}, gate={"hidden": 0.3})
    paths = ("eval.py", "agent/../tasks.json", "README.md", "/etc/hostname")
    looks = [f'<read_file path="{path}"/>' for path in paths] + [
        f'<read_run task="task-{n:02}"/>' for n in range(1, 13)
    ]
    looks += [
        '<search_files text="k3y-0f|runpy"/><list_files/><list_runs/><read_file path="agent/settings.txt" from="9"/>'
    ]
    model.script("analyst", "\n".join(looks))
    withheld = [*harness.round().baseline.hidden, "task-12"]

    told = results(model)
    assert told.count("There is no file") == 4 and told.count("There is no run") == len(withheld) > 1
    assert "0 hits" in told and "sh0p" not in told and "tasks.json:" not in told
    assert not any(f"Task {task}" in told or f"number {task[-2:]}" in told for task in withheld)


def test_a_later_round_opens_a_candidates_diff_and_runs_less_what_is_withheld_now(harness, model):
    first = harness.round()
    harness.configure(tasks={"test": ["task-06"]})
    model.requests.clear()
    named = f'candidate="{first.id}"'
    model.script("analyst", f'<list_candidates/><read_candidate {named}/><list_runs {named}/><read_run task="x"/>')
    model.script("editor", append("Mind gamma."))
    harness.round()

    told = results(model)
    assert f"{first.id}: merged" in told and "+Mind beta." in told and "Task task-05 (passes)" in told
    assert "task-06" not in told


@pytest.mark.parametrize(("price", "calls"), [(None, 8), ({"input": 1000, "output": 0}, 2)])
def test_a_role_that_never_stops_looking_is_bounded_in_steps_and_dollars(model, price, calls):
    model.script("analyst", lambda _: "<list_runs/>", *["So far: slow.\n<list_runs/>"] * 50)
    outcome = review(RUNS, ModelConfig(name="scripted", base_url=model.url, price=price), passes=1)
    assert len(model.asked("analyst")) == calls and "Take your turn now" in model.asked("analyst")[-1].text
    assert outcome.transcript[0].text == "So far: slow."


def test_each_step_extends_the_request_before_it(model):
    model.script("analyst", "<list_runs/>", '<read_run task="1"/>')
    review(RUNS, ModelConfig(name="scripted", base_url=model.url))
    first, second, third = (request.body["messages"] for request in model.asked("analyst")[:3])
    assert second[: len(first)] == first and third[: len(second)] == second


def test_a_kill_among_the_steps_repeats_one_call(harness, model):
    def strike(_):
        process.send_signal(signal.SIGKILL)
        process.wait()
        return "Too late."

    diagnoses = [{"task": f"task-{n:02}", "cause": "A kind is not named."} for n in (5, 6)]
    model.script("diagnostician", {"runs": diagnoses}, {"groups": [{"cause": "Unnamed", "tasks": ["task-05"]}]})
    model.script("analyst", "<list_runs/>", '<read_run task="task-05"/>', strike)
    with harness.start("round") as process:
        process.stdout.read()
    in_flight = model.requests[-1].text
    model.requests.clear()
    assert harness.round().status == "merged" and model.requests[0].text == in_flight


def test_show_prints_a_task_before_and_after(harness, model):
    record = harness.round()
    shown = harness.cli("show", record.id, "--task", "task-05").stdout
    before, after = shown.split("After, on")
    assert "overlooked beta" in before and "reward 1" in after and "task-06" not in shown
    assert harness.cli("show", "--task", "task-05", "--json").lines[0]["after"][0]["reward"] == 1
    assert "task-05" in harness.cli("show", "--task", "task-5").stderr
    elsewhere = harness.clone(harness.path.with_name("clone")).cli("show", "--task", "task-05")
    assert elsewhere.exit_code == 2 and "is kept here" in elsewhere.stderr
