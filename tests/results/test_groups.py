import pytest

from ecdysis_bot.results.groups.analysis import group_failures
from ecdysis_bot.results.records import from_record

BROKEN_TOOL = [{"role": "tool", "name": "search", "content": "Error: no index"}]


def analysis(*records):
    return group_failures(from_record({"task_id": f"t{n}", "reward": 0, **record}) for n, record in enumerate(records))


def sizes(*records):
    return {group.key: group.failures for group in analysis(*records).groups}


def test_the_score_is_the_mean_of_task_means_and_flaky_is_not_steady():
    trials = [("a", 0), ("a", 1), ("a", 1), ("a", 1), ("b", 0), ("b", 0), ("c", None), ("d", 0.75)]
    found = analysis(*({"task_id": task, "reward": reward} for task, reward in trials))
    assert (found.trajectories, found.tasks, found.unscored, found.failures, found.score) == (8, 4, 1, 4, 0.5)
    assert (found.flaky_tasks, found.steady_tasks, found.failed_once_tasks) == (("a",), ("b",), ("d",))
    assert found.groups[0].members == (0, 4, 5, 7)


@pytest.mark.parametrize(
    ("first", "second", "key"),
    [
        ("Order A-1042 is $3.50 short.", "Order Z9 is $1,200 short.", "Order … is … short"),
        ("didn't greet 'Ann Lee'", 'didn\'t greet "Bo"', "didn't greet …"),
        ("expected refund, got cancel", "expected upgrade, got refund", "expected …, got …"),
        ("no flight to Paris on 2025-01-02", "no flight to Oslo on 2025-03-04", "no flight to … on …"),
        ("dead link https://a.example/x", "dead link https://b.example/y", "dead link …"),
    ],
)
def test_like_feedback_is_one_group_without_its_particulars(first, second, key):
    assert sizes({"feedback": first}, {"feedback": second}, {"feedback": "too long"}) == {key: 2, "too long": 1}


@pytest.mark.parametrize(
    ("record", "key"),
    [
        ({"expected": "Paris", "output": "Rome"}, "wrong answer"),
        ({"expected": "5", "output": "-5"}, "wrong answer"),
        ({"expected": "Paris", "output": " paris."}, "right but for case or punctuation"),
        ({"expected": "42", "output": "It is 42."}, "right answer inside other text"),
        ({"expected": "42", "output": "42.0"}, "right number in another form"),
        ({"expected": "Paris", "output": ""}, "no output"),
        ({"expected": "Paris", "output": "I'm sorry, I can't."}, "refused"),
        ({"expected": {"day": 1}, "output": "```json"}, "output is not JSON"),
        ({"expected": {"day": 1, "city": "x"}, "output": {"day": 1, "city": "y"}}, "wrong field city"),
        ({"error": "Traceback (most recent call last):\n  x\nKeyError: 'day'"}, "error: KeyError: …"),
        ({"termination_reason": "max_steps", "feedback": "no answer"}, "ended by max_steps"),
        ({"messages": BROKEN_TOOL}, "tool error in search"),
        ({"messages": [{"role": "assistant", "tool_calls": [{"name": "search"}]}] * 3}, "loop on search"),
        ({"reward_breakdown": {"tone": 1, "facts": 0.5}}, "low facts"),
        ({}, "no reason given"),
    ],
)
def test_signatures(record, key):
    assert sizes(record) == {key: 1}


def test_a_sign_that_passing_runs_show_as_often_is_no_cause():
    failure = {"messages": BROKEN_TOOL, "reward_breakdown": {"facts": 0}}
    passes = [{"reward": 1, "messages": BROKEN_TOOL}] * 5
    assert sizes(failure, *passes) == {"low facts": 1}
    [group] = analysis(failure, *passes[:1], *[{"reward": 1}] * 4).groups
    assert (group.key, group.failing_rate, group.passing_rate) == ("tool error in search", 1, 0.2)


def test_a_crowded_group_is_split_by_what_recurs_and_names_no_single_answer():
    labels = ["refund"] * 12 + ["upgrade"] * 7 + ["unique"]
    found = sizes(*({"expected": label, "output": "other", "feedback": "bad label"} for label in labels))
    assert found == {'bad label + should be "refund"': 12, 'bad label + should be "upgrade"': 7, "bad label": 1}


def test_a_judges_prose_about_one_task_stays_out_of_the_keys():
    prose = "the reply never mentions that the customer wanted her blue suitcase sent on to the harbour hotel"
    assert sizes({"feedback": prose}) == {"wrong answer": 1}


def test_recurring_groups_come_first():
    lone = [{"task_id": "a", "feedback": "too long"}] * 3
    groups = analysis(*lone, {"feedback": "too rude"}, {"feedback": "too rude"}).groups
    assert [(group.key, group.recurring) for group in groups] == [("too rude", True), ("too long", False)]


def test_among_many_failures_lone_mistakes_of_one_kind_are_gathered():
    lone = [{"findings": [{"name": f"missed {tool}", "family": "missed various"}]} for tool in ("book", "pay")]
    assert sizes(*lone) == {"missed book": 1, "missed pay": 1}
    assert sizes(*lone, *[{"feedback": "too long"}] * 18) == {"too long": 18, "missed various": 2}
