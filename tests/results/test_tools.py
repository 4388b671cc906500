"""The traps of each eval tool's format, on small files written for the purpose."""

import json

import pytest

from ecdysis_bot.common.errors import EcdysisError, UsageError
from ecdysis_bot.results.read import read_results


def simulation(task, reward=0, calls=(), expected=(), **more):
    messages = [{"role": "user", "content": "Please help."}]
    for name, arguments, error in calls:
        messages.append({"role": "assistant", "tool_calls": [{"id": "c", "name": name, "arguments": arguments}]})
        messages.append({"role": "tool", "id": "c", "content": "reply", "error": error})
    checks = [{"action": {"name": name, "arguments": arguments}} for name, arguments in expected]
    grade = {
        "reward": reward,
        "reward_breakdown": {"DB": reward},
        "db_check": {"db_match": False},
        "action_checks": checks,
    }
    return {"id": f"run-{task}", "task_id": task, "reward_info": grade, "messages": messages, **more}


def tau2_run(simulations, domain="airline"):
    return {"info": {"environment_info": {"domain_name": domain}}, "simulations": simulations}


@pytest.mark.parametrize("brief", [False, True])
@pytest.mark.parametrize(
    ("calls", "finding", "words"),
    [
        ([("get_seat", {}, False)], "missed call to book", "book(seat=3)"),
        ([("book", {"seat": 4}, False)], "wrong arguments to book", "seat was 4, expected 3"),
        ([("book", {"seat": 3}, True)], "tool refused book", "ended in an error"),
        (
            [("book", {"seat": 3}, False), ("pay", {}, True), ("cancel", {}, False)],
            "unexpected call to cancel",
            "cancel()",
        ),
    ],
)
def test_tau2_says_what_went_wrong_with_the_calls(write, calls, finding, words, brief):
    expected = [("get_user", {}), ("book", {"seat": 3})]
    [run] = read_results(write(tau2_run([simulation("1", 0, calls, expected)])), brief=brief)
    assert [found.name for found in run.findings] == [finding]
    assert words in run.feedback


def test_tau2_outages_and_nan_are_unscored(write, rewards):
    runs = [simulation("1", termination_reason="infrastructure_error"), simulation("2", float("nan")), simulation("3")]
    assert rewards(write(tau2_run(runs))) == rewards(write(runs)) == [("1", None), ("2", None), ("3", 0)]


def test_tau2_split_layout_is_read_once_and_whole(tmp_path, write, rewards):
    header = write({"timestamp": "", "info": {}, "tasks": [], "simulation_index": [{}, {}]}, "results.json")
    parts = [write(simulation(task, 1), f"simulations/{task}.json") for task in "12"]
    assert rewards(tmp_path) == rewards(header) == [("1", 1), ("2", 1)]
    write(tau2_run([simulation("1", 1)], domain=""), "copy.json")
    assert rewards(tmp_path) == [("1", 1), ("2", 1)]
    parts[1].unlink()
    with pytest.raises(EcdysisError, match="lists 2 simulations, but only 1"):
        rewards(header)


def test_tau2_domains_that_share_ids_are_not_mixed(tmp_path, write, rewards):
    for domain in ("airline", "retail"):
        write(tau2_run([simulation("1", id=domain)], domain), f"{domain}.json")
    with pytest.raises(EcdysisError, match="same task ids"):
        rewards(tmp_path)
    assert rewards(tmp_path, lenient=True) == [("1", 0), ("retail:1", 0)]


def test_tau2_voice_slices_become_turns(write):
    ticks = [
        {"user_chunk": {"content": "Hel"}},
        {"user_chunk": {"content": "lo"}},
        {"agent_tool_calls": [{"name": "go"}]},
    ]
    [run] = read_results(write(simulation("1", messages=None, ticks=ticks)))
    assert (run.input, run.messages[1].tool_calls[0].name) == ("Hello", "go")


def inspect_log(values, status="success", **about):
    samples = [
        {"id": name, "epoch": 1, "scores": value and {"match": {"value": value}}} for name, value in values.items()
    ]
    return {"status": status, "eval": {"task": "quiz", **about}, "samples": samples}


def test_inspect_grades(write, rewards):
    log = inspect_log({"a": "C", "b": "P", "c": "I", "d": "yes", "e": "0.25", "f": None})
    assert [reward for _, reward in rewards(write(log))] == [1, 0.5, 0, 1, 0.25, None]


def test_inspect_retries_replace_the_failed_log(tmp_path, write, rewards):
    dataset = {"sample_ids": ["a", "b"]}
    write(inspect_log({"a": "C"}, "error", task_id="x", created="1", dataset=dataset), "first.json")
    assert rewards(tmp_path) == [("a", 1), ("b", None)]
    write(inspect_log({"a": "C", "b": "I"}, task_id="x", created="2", dataset=dataset), "again.json")
    assert rewards(tmp_path) == [("a", 1), ("b", 0)]


def test_inspect_ids_name_the_task_when_there_are_several(tmp_path, write, rewards):
    write(inspect_log({1: "C"}), "quiz.json")
    write(inspect_log({}, task="essay"), "essay.json")
    assert rewards(tmp_path) == [("quiz:1", 1)]


def test_inspect_with_several_scores_needs_a_metric(write, rewards):
    path = write(inspect_log({"a": {"score": "I", "confidence": 90}}))
    with pytest.raises(UsageError, match=r'"score", "confidence".*`metric`'):
        rewards(path)
    assert rewards(path, metric="score") == rewards(path, lenient=True) == [("a", 0)]


def row(city, index=0, prompt=0, provider="small", success=True, **more):
    test = {"description": "capital", "vars": {"city": city, "_conversation": [index]}}
    prompts = {"promptIdx": prompt, "prompt": {"label": f"p{prompt}.txt: Name it"}}
    return {"testIdx": index, "provider": {"id": provider}, "testCase": test, "success": success, **prompts, **more}


def promptfoo(*rows):
    return {"evalId": "e", "results": {"version": 3, "results": rows}}


def test_promptfoo_ids_survive_subsets_and_repeats(write, rewards):
    rome, paris, again = rewards(write(promptfoo(row("Rome", 0), row("Paris", 1), row("Paris", 2))))
    assert rome != paris == again
    assert rewards(write(promptfoo(row("Paris", 0)))) == rewards(write(json.dumps(row("Paris")))) == [paris]
    assert rewards(write(promptfoo(row("Oslo", testCase={"metadata": {"task_id": "north"}})))) == [("north", 1)]


def test_promptfoo_tells_a_failed_assertion_from_an_error(write):
    check = {"pass": False, "reason": "Expected output to contain Rome", "assertion": {"type": "contains"}}
    failed = row("Rome", success=False, failureReason=1, error="x", gradingResult={"componentResults": [check]})
    broke = row("Oslo", success=False, failureReason=2, error="429")
    runs = list(read_results(write(promptfoo(failed, broke, row("Bern", score=0.6)))))
    assert [(run.reward, run.error) for run in runs] == [(0, ""), (None, "429"), (1, "")]
    assert runs[0].feedback == "contains: Expected output to contain Rome"


def test_promptfoo_prompts_and_providers_must_be_chosen(write, rewards):
    columns = [(0, "small", False), (1, "small", False), (2, "large", False), (3, "large", True)]
    path = write(promptfoo(*(row("Rome", 0, *column) for column in columns)))
    with pytest.raises(UsageError, match=r"more than one prompt.*p0\.txt.*p1\.txt"):
        rewards(path)
    with pytest.raises(UsageError, match=r'"small", "large"'):
        rewards(path, prompt="2")
    for prompt in ("2", "p3.txt"):
        assert [reward for _, reward in rewards(path, prompt=prompt, provider="large")] == [1]


def trial(task, reward, exception=None, **more):
    error = exception and {"exception_type": exception, "exception_message": "it broke"}
    rewards = {"rewards": {"solved": reward}}
    return {"task_name": task, "trial_name": f"{task}__x", "verifier_result": rewards, "exception_info": error, **more}


def test_harbor_reads_each_trial_once_with_its_trajectory(tmp_path, write, rewards):
    trials = [trial("a", 1, "AgentTimeoutError"), trial("b", 0, "ApiRateLimitError"), trial("c", 0, reward_valid=False)]
    summary = write({"n_total_trials": 3, "trial_results": trials}, "job/result.json")
    for each in trials:
        write(each, f"job/{each['trial_name']}/result.json")
    call = {"tool_call_id": "1", "function_name": "bash", "arguments": {"line": "ls"}}
    step = {
        "source": "agent",
        "tool_calls": [call],
        "observation": {"results": [{"source_call_id": "1", "content": "x"}]},
    }
    write({"steps": [step], "continued_trajectory_ref": "more.json"}, "job/a__x/agent/trajectory.json")
    ending = [{**step, "is_copied_context": True}, {"source": "agent", "message": "Done."}]
    write({"steps": ending}, "job/a__x/agent/more.json")
    write('<testsuite><testcase name="inner"/></testsuite>', "job/a__x/verifier/junit.xml")
    expected = [("a", 1), ("b", None), ("c", None)]
    assert rewards(tmp_path) == rewards(summary) == expected
    summary.unlink()
    assert rewards(tmp_path) == expected
    [run] = read_results(tmp_path / "job/a__x")
    assert [(message.tool, message.content) for message in run.messages] == [("", ""), ("bash", "x"), ("", "Done.")]


def test_terminal_bench(write, rewards):
    results = [{"task_id": "a", "is_resolved": True}, {"task_id": "b", "is_resolved": None}]
    assert rewards(write({"results": results})) == [("a", 1), ("b", None)]


def test_junit_outcomes_and_properties(write, rewards):
    path = write(
        """<testsuites><testsuite name="s">
        <testcase classname="t" name="a"><properties><property name="f1" value="0.5"/></properties></testcase>
        <testcase classname="t" name="b[1]"><failure message="too long">trace</failure></testcase>
        <testcase name="c"><error message="no fixture"/></testcase>
        <testcase classname="t" name="d"><skipped/></testcase></testsuite></testsuites>"""
    )
    assert rewards(path) == [("t::a", 1), ("t::b[1]", 0), ("s::c", 0), ("t::d", None)]
    assert [reward for _, reward in rewards(path, metric="f1")] == [0.5, 0, 0, None]
    _, failed, broke, skipped = read_results(path)
    assert (failed.feedback, broke.error, skipped.skipped) == ("too long\ntrace", "no fixture", True)


def test_a_harbor_agent_that_crashes_has_failed_but_a_sandbox_or_verifier_that_does_scored_nothing(write, rewards):
    times = {"started_at": "2027-01-01T00:00:00"}
    unverified = {"verifier_result": None, "reward_valid": False, "environment_setup": times}
    trials = [
        trial("agent", 0, "KeyError", **unverified, agent_execution=times),
        trial("sandbox", 0, "RuntimeError", **unverified),
        trial("verifier", 0, "RuntimeError", **unverified, agent_execution=times, verifier=times),
        trial("model", 0, "RateLimitError", **unverified, agent_execution=times),
    ]
    expected = [("agent", 0), ("sandbox", None), ("verifier", None), ("model", None)]
    assert rewards(write({"n_total_trials": 4, "trial_results": trials})) == expected


def test_a_promptfoo_judge_that_is_down_scored_nothing(write, rewards):
    def row(task, **grading):
        grade = {"pass": False, "componentResults": [{"pass": False, "reason": "No.", **grading}]}
        return {"success": False, "prompt": {}, "testCase": {"description": task}, "gradingResult": grade}

    rows = [row("judged"), row("down", metadata={"graderError": True})]
    assert rewards(write({"results": rows})) == [("judged", 0), ("down", None)]


@pytest.mark.parametrize(
    ("fields", "reward"),
    [
        ({"error": "litellm.APIConnectionError: timed out"}, None),
        ({"error": "HTTP Error 503: Service Unavailable"}, None),
        ({"error": "Traceback (most recent call last):\n  File 'a.py'\nanthropic.OverloadedError: 529"}, None),
        ({"feedback": "openai.RateLimitError: Error code: 429\ndef test_a(): ..."}, None),
        ({"error": "KeyError: 'command'"}, 0),
        ({"error": "openai.BadRequestError: Error code: 400, the context is too long"}, 0),
        ({"error": "Traceback (most recent call last):\n    except RateLimitError:\nNameError: no such name"}, 0),
        ({"feedback": "It should have explained 429 Too Many Requests."}, 0),
    ],
)
def test_a_zero_whose_error_names_an_outage_is_unscored(write, rewards, fields, reward):
    assert rewards(write([{"task_id": "a", "reward": 0, **fields}])) == [("a", reward)]
