"""JSON Lines and tables, clean and as people save them."""

import json

import pytest

from ecdysis_bot.common.errors import EcdysisError, UsageError
from ecdysis_bot.results.read import read_results
from ecdysis_bot.results.records import from_record, to_record

CLEAN = [("007", 1.0), ("7", 0.5), ("b", 0.0)]
LINES = '{"task_id": "007", "reward": 1}\n{"task_id": 7, "reward": 0.5}\n{"task_id": "b", "reward": 0}\n'
TABLE = "task_id,reward\n007,1\n7,0.5\nb,0\n"


@pytest.mark.parametrize(
    "content",
    [
        LINES,
        "\ufeff" + LINES.replace("\n", "\r\n\r\n"),
        LINES.replace("task_id", "Task ID").replace("1}", "true}").replace("0.5", '"0.5"'),
        f"[{','.join(LINES.splitlines())}]",
        TABLE,
        "\ufeff" + TABLE.replace("\n", "\r\n"),
        TABLE.replace(",", "\t"),
        TABLE.replace(",", ";").replace(".", ","),
        'Nightly run, March\n\n Task ID , REWARD ,\n007, TRUE,\n,,\n\n7,"0,5",\nb,false,\n',
        "sep=;\nreward;notes;taskId\n100%;;007\n50%;;7\nfail;;b",
        "task_id,reward,feedback\n007,1\n7,0.5,half\nb,0\n",
        'task_id,reward,output\n007,1,"Sent:\n{""task_id"": 3}"\n7,0.5,\nb,0,\n',
        "task_id,reward\n007,1\ntask_id,reward\n7,0.5\nb,0\n",
    ],
)
def test_every_form_gives_the_same_result(write, rewards, content):
    assert rewards(write(content)) == CLEAN


@pytest.mark.parametrize("reward", ["null", "NaN", "Infinity", "-Infinity", '"n/a"', "9" * 400])
@pytest.mark.parametrize("shape", ["{}", "{}\n{}", "[{}]"])
def test_a_reward_that_is_not_finite_is_unscored(write, rewards, reward, shape):
    record = f'{{"task_id": "a", "reward": {reward}}}'
    assert set(rewards(write(shape.format(record, record)))) == {("a", None)}


def test_an_outage_is_unscored_but_a_crash_is_a_failure(write, rewards):
    records = [
        {"task_id": "missing"},
        {"task_id": "outage", "reward": 0, "termination_reason": "infrastructure_error"},
        {"task_id": "skipped", "reward": 1, "skipped": True},
        {"task_id": "crash", "reward": 0, "error": "KeyError: 'date'"},
    ]
    found = rewards(write("\n".join(map(json.dumps, records))))
    assert found == [("missing", None), ("outage", None), ("skipped", None), ("crash", 0)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (LINES[:-8], "line 3.*cut off"),
        (LINES + "done\n", "line 4.*not valid JSON"),
        ("starting\n" + LINES, "line 1.*not valid JSON"),
        (LINES + '{"reward": 1}', "line 4.*no task id"),
        (LINES + "[1]", "line 4.*Write an object"),
        (LINES + '{"task_id": "c", "reward": 0, "reward": 1}', "line 4.*twice"),
        (LINES.replace("0.5", '"good"'), 'line 2.*"good"'),
        (LINES.replace("reward", "score"), 'no `reward`.*"score".*metric'),
        (LINES.encode("utf-16"), "not UTF-8"),
        ((TABLE + "café,1\n").encode("cp1252"), "line 5.*not UTF-8"),
        (TABLE + "c,0,5\n", "line 5.*3 cells"),
        ("task_id,reward,feedback\na,0.", "line 2.*cut off"),
        (TABLE + "mean,0.5\n", "line 5.*totals"),
        (LINES + '{"task_id": NaN, "reward": 1}', "line 4.*no task id"),
        (TABLE + "c", "line 5.*cut off"),
        (TABLE + '"c,1\n', "line 5.*not closed"),
        (TABLE + 'c,"1,000"\n', "line 5.*decimals or thousands"),
        (TABLE + "Total,1.5\n", "line 5.*totals"),
        ("task_id,reward,Reward\na,0,1\n", "two columns"),
        ("Dear diary", "no known format"),
        ("", "empty"),
    ],
)
def test_a_doubtful_file_is_refused_with_its_name_place_and_cause(write, rewards, content, message):
    with pytest.raises(EcdysisError, match=f"nightly.*{message}"):
        rewards(write(content, "nightly"))


def test_metric_chooses_a_column_or_a_sub_score(write, rewards):
    assert rewards(write("task_id,F1 Score,exact\na,0.5,0\n"), metric="F1 Score") == [("a", 0.5)]
    path = write({"task_id": "a", "reward": 0, "reward_breakdown": {"tone": 0.25}})
    assert rewards(path, metric="tone") == [("a", 0.25)]
    with pytest.raises(UsageError, match=r'no score "tine".*"tone"'):
        rewards(path, metric="tine")


def test_two_agents_on_one_task_must_be_told_apart(write, rewards):
    path = write("agent,task_id,reward\nold,a,0\nnew,a,1\n")
    with pytest.raises(UsageError, match=r'"old", "new".*`provider` under \[collector\]'):
        rewards(path)
    assert rewards(path, provider="new") == [("a", 1)]
    assert rewards(path, lenient=True) == [("a", 0), ("a", 1)]


def test_messages_keep_their_calls_and_errors_and_read_back_the_same():
    openai = [
        {"role": "assistant", "tool_calls": [{"id": "1", "function": {"name": "book", "arguments": '{"seat": 3}'}}]},
        {"role": "tool", "tool_call_id": "1", "content": "Error: taken"},
    ]
    anthropic = [
        {"role": "assistant", "content": [{"type": "tool_use", "id": "2", "name": "pay", "input": {"usd": 5}}]},
        {
            "role": "user",
            "content": [{"type": "tool_result", "tool_use_id": "2", "content": "Errors: 0", "is_error": False}],
        },
    ]
    run = from_record({"task_id": 1, "reward": 0, "output": {"a": "\ud800"}, "messages": openai + anthropic})
    calls = [(call.name, call.failed) for message in run.messages for call in message.tool_calls]
    assert calls == [("book", True), ("pay", False)]
    assert [(m.tool, m.error) for m in run.messages if m.role == "tool"] == [("book", True), ("pay", False)]
    assert from_record({**json.loads(json.dumps(to_record(run))), "commit": "abc"}) == run
    assert run.model_dump_json()


def test_a_cell_may_be_long_and_span_lines(write):
    [run] = read_results(write(f'task_id,reward,output\na,1,"{"x" * 200_000}\n""y"""\n'))
    assert run.output == "x" * 200_000 + '\n"y"'


def test_a_task_may_be_called_sum(write, rewards):
    assert rewards(write(TABLE + "sum,1\n")) == [*CLEAN, ("sum", 1)]


def test_cells_that_python_wrote_are_read(write):
    cells = [{"role": "user", "content": "It's late", "name": None}], {"tone": 0.5}
    [run] = read_results(
        write(
            'task_id,reward,messages,reward_breakdown\na,0,"{}","{}"\n'.format(
                *(str(cell).replace('"', '""') for cell in cells)
            )
        )
    )
    assert (run.messages[0].content, run.reward_breakdown) == ("It's late", {"tone": 0.5})
