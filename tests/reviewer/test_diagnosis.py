"""Reading failing runs whole, and grouping them by cause."""

import re

import pytest

from ecdysis_bot import ModelConfig, Trajectory, read_results, review
from ecdysis_bot.report import markdown, terminal
from ecdysis_bot.results.run_text import conversation
from ecdysis_bot.reviewer import diagnosis
from tests.support.model_server import append, by_role


def tasks_in(request):
    return re.findall(r"^Task (.+), reward", request.body["messages"][-1]["content"], re.MULTILINE)


def diagnosing(request):
    """Blames agent.py for all but task-12, and finds one cause for odd tasks and one for even ones."""
    if request.role != "diagnostician":
        return by_role(request)
    if '{"groups"' in request.text:
        tasks = re.findall(r"^- Task (\S+):", request.text, re.MULTILINE)
        halves = {"Odd": [t for t in tasks if t[-1] in "13579"], "Even": [t for t in tasks if t[-1] in "02468"]}
        return {"groups": [{"cause": cause, "tasks": [*found, "made-up"]} for cause, found in halves.items()]}
    usual = {"cause": "A kind is not named.", "files": ["./agent/agent.py", "eval.py"]}
    label = {"cause": "Its label is wrong.", "fault": "task or grader"}
    return {"runs": [{"task": task, **(label if task == "task-12" else usual)} for task in tasks_in(request)]}


def reviewed(model, runs, **settings):
    return review(runs, ModelConfig(name="scripted", base_url=model.url, **settings), passes=1)


def test_groups_follow_causes_and_what_no_harness_could_fix_is_set_apart(harness, model):
    model.fallback = diagnosing
    record = harness.round()

    assert [(group.key, len(group.tasks)) for group in record.groups] == [
        ("Odd", 4),
        ("Even", 3),
        ("Its label is wrong", 1),
    ]
    assert record.diagnoses[0].files == ("agent/agent.py",)
    assert len(model.asked("diagnostician")) == 2  # Short runs share a call.
    brief = model.asked("analyst")[0].body["messages"][1]
    assert "1. Odd (4 tasks)" in brief["content"] and "not the harness's fault" in brief["content"]
    assert model.asked("editor")[0].body["messages"][1] == brief
    assert "no harness could fix\n\nA model's" in markdown.summary(record) and "label is wrong" in markdown.summary(
        record
    )
    assert "task-12 (task or grader)" in terminal.closing_summary(record)


@pytest.mark.parametrize("junk", ["Sorry.", {"runs": []}, {"runs": [{"task": "made-up", "cause": "Who knows."}]}])
def test_junk_leaves_the_groups_by_signature(harness, model, junk):
    model.fallback = lambda request: junk if request.role == "diagnostician" else by_role(request)
    record = harness.round()
    assert (record.status, [g.key for g in record.groups]) == ("merged", ["overlooked beta", "overlooked gamma"])


def test_a_run_is_read_again_only_when_a_file_that_it_blames_has_changed(harness, model):
    def read_in_a_round(sentence):
        model.requests.clear()
        model.script("editor", append(sentence))
        harness.round()
        return sorted(task for request in model.asked("diagnostician") for task in tasks_in(request))

    model.fallback = diagnosing
    assert len(read_in_a_round("Mind beta.")) == 8
    assert read_in_a_round("Be kind.") == [] and "- Odd" in model.asked("diagnostician")[0].text
    harness.commit({"agent/agent.py": harness.read("agent/agent.py") + "# Changed.\n"})
    assert read_in_a_round("Be brief.") == ["task-09", "task-10", "task-11"]


@pytest.mark.parametrize("context_tokens", [8192, 128_000])
def test_every_failing_run_is_read_whole_whatever_the_context(model, shared_data, context_tokens):
    runs = list(read_results(shared_data / "tau2/airline50_gpt-oss-120b.json"))
    reviewed(model, runs, context_tokens=context_tokens)
    turns = (request.body["messages"][-1]["content"] for request in model.asked("diagnostician"))
    read = "".join("".join(turn.split()) for turn in turns)
    lines = ["".join(line.split()) for run in runs if run.reward < 1 for line in conversation(run.messages)]
    pieces = [line[start : start + 40] for line in lines for start in range(0, len(line), 40)]
    cuts = read.count("istoolongtoread")  # A part can end inside a piece.
    assert sum(piece not in read for piece in pieces) <= cuts and "charactersleftout" not in read


def test_past_the_cap_the_sample_does_not_follow_the_order_of_tasks(model, monkeypatch):
    monkeypatch.setattr(diagnosis, "MOST_RUNS", 40)
    model.fallback = diagnosing
    outcome = reviewed(model, [Trajectory(task_id=str(n), reward=0, feedback="too slow") for n in range(200)])
    assert len(outcome.diagnoses) == 40 and 12 < sum(int(each.task) < 100 for each in outcome.diagnoses) < 28
    assert sum(len(group.tasks) for group in outcome.groups) == 200


def test_a_small_model_gets_no_diagnosis_and_no_tools(model):
    model.script("analyst", "<list_runs/>")
    reviewed(model, [Trajectory(task_id="1", reward=0)], small=True)
    assert [request.role for request in model.requests[:2]] == ["analyst", "critic"]
    assert "read_run" not in model.requests[0].text
