import posixpath

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ecdysis_bot.common.files import File
from ecdysis_bot.config import Config
from ecdysis_bot.editor.editable import Editable
from ecdysis_bot.editor.guards import Guards
from ecdysis_bot.secrets import Secrets


def config(editable, command="python eval.py"):
    return Config(harness={"editable": editable}, collector={"command": command}, model={"name": "m"})


def objections(text, ids=(), path="agent/prompt.md", before="Call cancel_order to cancel.\n"):
    editable = Editable(config(["agent/**"]), {path: File(content=before.encode())})
    guards = Guards(config(["agent/**"]), editable, Secrets(), ids, (), lambda _: None)
    return guards.objections({path: File(content=(before + text).encode())})


PIECES = [
    "agent",
    "evals",
    "..",
    ".",
    "",
    ".git",
    ".GIT",
    ".github",
    "ecdysis.toml",
    "eval.py",
    "a b",
    "é",
    "x\\y",
    "\n",
]
paths = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), min_size=1, max_size=5).map("/".join)
NARROW, WIDE = Editable(config(["agent/**"])), Editable(config(["**"]))


@settings(derandomize=True, max_examples=500, deadline=None)
@given(paths)
def test_an_editable_path_is_inside_the_harness_and_is_nothing_protected(path):
    if NARROW(path):
        assert posixpath.normpath(posixpath.join("/harness", path)).startswith("/harness/agent/")
        assert WIDE(path)
    if WIDE(path):
        assert posixpath.normpath(posixpath.join("/harness", path)) == f"/harness/{path}"
        assert not {".git", ".github", "ecdysis.toml"} & set(path.lower().split("/"))
        assert path.lower() != "eval.py"


@pytest.mark.parametrize(
    ("command", "evaluator"),
    [
        ("uv run evals/run.py --agent agent/main.py", "evals/run.py"),
        ("python3 -m evals.run", "evals/run.py"),
        ("cd evals && MODE=ci node 'my run.mjs'", "evals/my run.mjs"),
        ("./grade agent/main.py", "grade"),
    ],
)
def test_the_commands_own_script_is_never_editable_but_its_arguments_are(command, evaluator):
    may_edit = Editable(config(["**"], command))
    assert not may_edit(evaluator) and may_edit("agent/main.py")


@pytest.mark.parametrize(
    ("text", "ids", "stopped"),
    [
        ("On task_7 refuse.", ["task_7"], True),
        ("if id == 'refund-late-fee':", ["refund-late-fee"], True),
        ("easy = ['t1', 't2', 't3']", ["t1", "t2", "t3"], True),
        ("On task_70 refuse.", ["task_7"], False),
        ("Wait 7 days, 30 at most, since 2024.", ["7", "30", "2024"], False),
        ("Offer a refund.", ["refund"], False),
        ("Ask before cancel_order.", ["cancel_order"], False),
    ],
)
def test_only_distinctive_new_ids_count_as_hard_coded(text, ids, stopped):
    assert bool(objections(text, ids)) == stopped


@pytest.mark.parametrize(
    ("suffix", "valid"), [("py", "x = 1\n"), ("json", "{}\n"), ("toml", "x = 1\n"), ("yaml", "x: 1\n")]
)
def test_a_file_must_still_parse_if_it_did_before(suffix, valid):
    assert "does not parse" in objections("[: {\n", path=f"agent/f.{suffix}", before=valid)[0]
    assert not objections("more\n", path=f"agent/f.{suffix}", before="[: {\n")
