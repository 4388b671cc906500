"""The built-in editor, driven by a scripted model."""

from contextlib import ExitStack

import pytest

from ecdysis_bot.agent.loop import Limits
from ecdysis_bot.budget import Budget
from ecdysis_bot.common.files import EXECUTABLE, File
from ecdysis_bot.config import BudgetConfig, ModelConfig
from ecdysis_bot.editor.builtin import BuiltinEditor
from ecdysis_bot.editor.protocol import EditJob, NoEdit, NoTry
from ecdysis_bot.llm.model import Model
from ecdysis_bot.results.trajectory import Trajectory
from ecdysis_bot.secrets import Secrets
from tests.support.model_server import append, edit, write

FILES = {
    "agent/prompt.md": File(content=b"Be brief.\r\nBe kind.\r\n"),
    "agent/tools.py": File(content=b"def refund(order):\n    return order.total\n", mode=EXECUTABLE),
    "agent/old.py": File(content=b"UNUSED = 1\n"),
    "policy.md": File(content=b"Refunds stop at 100.\n"),
}


def replace(path, old, new):
    return {"action": "replace", "path": path, "old": old, "new": new}


@pytest.fixture
def run_editor(model):
    def run(*replies, objections=lambda _: [], files=FILES, context_tokens=None, **more):
        model.script("editor", *replies)
        config = ModelConfig(name="scripted", base_url=model.url, context_tokens=context_tokens)
        job = EditJob("base", lambda _: "The brief.", files, lambda path: path.startswith("agent/"), objections, **more)
        with ExitStack() as resources:
            return BuiltinEditor(Model(config, Secrets(), Budget(BudgetConfig()), resources), Limits(12)).edit(job)

    return run


def last_result(model):
    return model.requests[-1].body["messages"][-1]["content"]


def test_it_searches_reads_edits_creates_and_deletes_over_several_steps(run_editor, model):
    replies = [
        edit({"action": "search", "text": "REFUND"}, done=False),
        edit({"action": "read", "path": "./agent/tools.py", "line": 2}),
        edit(
            replace("agent/tools.py", "order.total", "min(order.total, 100)"),
            replace("agent/prompt.md", "brief.\nBe", "exact.\nBe"),
            {"action": "write", "path": "agent/new/limits.json", "text": '{"refund": 100}'},
            {"action": "delete", "path": "agent/old.py"},
        ),
    ]
    assert run_editor(*replies) == {
        "agent/tools.py": File(content=b"def refund(order):\n    return min(order.total, 100)\n", mode=EXECUTABLE),
        "agent/prompt.md": File(content=b"Be exact.\r\nBe kind.\r\n"),
        "agent/new/limits.json": File(content=b'{"refund": 100}\n'),
        "agent/old.py": None,
    }
    assert "policy.md:1: Refunds stop" in model.requests[1].text and "return order.total" in last_result(model)
    assert "tools" not in model.requests[0].body


@pytest.mark.parametrize(
    ("mistake", "told"),
    [
        (edit(replace("agent/tools.py", "return order.totals", "x")), "nearest lines are:\ndef refund"),
        (edit(replace("agent/prompt.md", "Be", "Stay")), "occurs 2 times"),
        (append("def broken(:", "agent/tools.py"), "would not parse"),
        (append("More.", "agent/promt.md"), "agent/prompt.md"),
        (append("No limit.", "policy.md"), "not editable"),
        (write("agent/../eval.py", "pass"), "not editable"),
        (write("agent/tools.py/inner.md", "x"), "clashes"),
        (edit({"action": "read", "path": "/etc/hostname"}), "no file"),
        (edit({"action": "rename", "path": "agent/old.py"}), "wrong shape"),
        (edit(), "No file has changed"),
        ("I would add a rule.", "no action"),
    ],
)
def test_it_is_told_why_an_action_failed_and_tries_again(run_editor, model, mistake, told):
    assert run_editor(mistake, append("Be exact.")).keys() == {"agent/prompt.md"}
    assert told in last_result(model)


def test_it_hears_the_guards_and_mends_the_change(run_editor, model):
    def objections(changes):
        return ["It names task-09."] if b"task-09" in changes["agent/prompt.md"].content else []

    mend = edit(replace("agent/prompt.md", "task-09", "refunds"))
    changes = run_editor(append("Mind task-09."), mend, objections=objections)
    assert changes["agent/prompt.md"].content.endswith(b"Mind refunds.\r\n")
    assert "It names task-09." in last_result(model)


def test_half_finished_work_is_no_candidate(run_editor, model):
    model.fallback = edit({"action": "search", "text": "more"}, done=False)
    with pytest.raises(NoEdit, match="12 steps"):
        run_editor(append("Half.") | {"done": False})


def test_a_long_session_stays_inside_a_small_context(run_editor, model):
    files = FILES | {"agent/big.py": File(content=b"value = 'a long enough line of code'\n" * 3000)}
    reads = [edit({"action": "read", "path": "agent/big.py", "line": 100 * n}) for n in range(1, 11)]
    assert run_editor(*reads, append("Be exact."), files=files, context_tokens=8192)
    assert max(len(request.text) for request in model.requests) < 8192 * 3 * 0.85
    assert "lines 1000 to" in last_result(model)


def test_code_travels_as_plain_text_and_append_keeps_blank_lines(run_editor, model):
    reply = """Two edits.
<replace path="agent/tools.py">
<old>
    return order.total
</old>
<new>
    return min(order.total, limit("a\\n"))
</new>
</replace>
<append path="agent/tools.py">


def limit(_):

    return 100
</append>
<delete_file path="agent/old.py"/>
<done/>"""
    changes = run_editor(reply)
    code = 'def refund(order):\n    return min(order.total, limit("a\\n"))\n\n\ndef limit(_):\n\n    return 100\n'
    assert (changes["agent/tools.py"].text, changes["agent/old.py"], len(model.requests)) == (code, None, 1)


def test_it_goes_on_from_a_draft(run_editor, model):
    draft = {"agent/new.py": File(content=b"import decimall\n"), "agent/old.py": None}
    changes = run_editor(edit(replace("agent/new.py", "decimall", "decimal")), draft=draft)
    assert changes == draft | {"agent/new.py": File(content=b"import decimal\n")}
    assert "+import decimall" in model.requests[0].text and "<try_tasks>" not in model.requests[0].text


def test_it_sees_the_check_and_its_tries_before_it_hands_in(run_editor, model):
    tried = []

    def try_tasks(changes, tasks):
        tried.append((list(changes), tasks))
        if len(tried) > 1:
            raise NoTry("No tries are left.")
        return [Trajectory(task_id=task, reward=0, output="Step.\n" * 20_000, error="KeyError") for task in tasks]

    trying = "<try_tasks>\na, b\n</try_tasks>"
    replies = [f'<append path="agent/prompt.md">More.</append><check/>{trying}<done/>', trying, "<done/>"]
    assert run_editor(*replies, check=lambda _: "1 failed", try_tasks=try_tasks)
    told = model.requests[1].text
    assert all(sign in told for sign in ("fails:\n1 failed", "Task b: reward unknown before, 0 now", "<read_try from="))
    assert tried[0] == (["agent/prompt.md"], ["a", "b"]) and "No tries are left." in last_result(model)
