"""The roles, and the evidence that they read."""

import pytest

from ecdysis_bot import ModelConfig, Trajectory, read_results, review
from ecdysis_bot.common.pass_mark import PassMark
from ecdysis_bot.reviewer.brief import Brief, signature_groups
from tests.support.model_server import Answer, spec

RUNS = [Trajectory(task_id=str(n), reward=n > 2, input=f"Question {n}", feedback="too slow") for n in range(5)]


def reviewed(model, runs=RUNS, passes=2, **settings):
    return review(runs, ModelConfig(name="scripted", base_url=model.url, **settings), passes=passes)


@pytest.mark.parametrize(("passes", "calls"), [(1, 3), (2, 6), (3, 9)])
def test_the_last_pass_has_no_engineer(model, passes, calls):
    assert (
        len(reviewed(model, passes=passes).transcript)
        == len(model.requests) - len(model.asked("diagnostician"))
        == calls
    )
    assert len(model.asked("engineer")) == passes - 1


@pytest.mark.parametrize("junk", ["Sorry.", spec() | {"proposed_changes": []}, Answer(None, refusal="I cannot.")])
def test_an_unusable_spec_is_asked_for_once_more_with_the_reason(model, junk):
    model.script("moderator", junk, spec(targets=[1]), junk, junk)
    assert reviewed(model).spec.target_tasks == ("1",)
    assert "could not be used" in model.requests[-1].text
    assert reviewed(model).spec is None


def test_half_a_sentence_does_not_enter_the_discussion(model):
    model.script("analyst", Answer("It is slow. Always refund unless", finish_reason="length"))
    reviewed(model)
    assert "It is slow." in model.requests[-1].text and "Always refund" not in model.requests[-1].text


def test_real_traces_and_long_turns_fit_8k_tokens(model, shared_data):
    model.script("analyst", "Long. " * 5000, "Longer. " * 5000)
    runs = list(read_results(shared_data / "tau2/airline50_gpt-oss-120b.json"))
    assert reviewed(model, runs, context_tokens=8192).spec
    assert max(len(request.text) for request in model.requests) < 8192 * 3 * 0.85
    assert all(heading in model.asked("analyst")[0].text for heading in ("A passing run", "Failing runs", "Grader:"))


@pytest.mark.parametrize("characters", [3000, 10_000, 80_000])
def test_a_harness_of_many_files_shows_its_prompt_and_leaves_room_for_failures(characters):
    files = {f"agent/tool_{n}.py": "pass\n" * 500 for n in range(400)}
    files |= {"agent/system.md": "Be quick."}
    text = Brief(RUNS, signature_groups(RUNS, PassMark()), PassMark(), files).text(characters)
    assert len(text) <= characters
    assert all(sign in text for sign in ("Be quick.", "Other files:", "Question 0", "too slow"))


def test_a_small_model_agrees_on_one_sentence_for_a_prompt(harness, model):
    harness.configure(model={"small": True})
    change = {"instruction": "Mind beta.", "component": "agent/prompt.md"}
    model.script("moderator", {"failures": ["It overlooks beta."], "proposed_changes": [change], "target_tasks": []})
    assert harness.round().status == "merged"
    assert 'the grader said: "overlooked' in model.asked("analyst")[0].text
    assert "agent/agent.py" not in str(model.asked("moderator")[0].body["response_format"])
    assert model.asked("editor")[0].text.endswith("Mind beta.")
