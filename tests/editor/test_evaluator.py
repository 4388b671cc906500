"""Telling the eval's files from the agent's."""

import json

import pytest

from tests.support.guarded import guarded
from tests.support.harness import EVAL

RUN = """\
import json, os
from agent.bot import answer
from lib.compare import same
from shared import llm
cases = json.load(open("store/pairs.json"))
out = os.environ["ECDYSIS_OUTPUT"]
"""
PROJECT = {
    "ci/main.py": RUN,
    "lib/compare.py": "from lib import fold\n",
    "lib/fold.py": "",
    "store/pairs.json": "[]",
    "shared/llm.py": "",
    "agent/bot.py": "from shared.llm import ask\nfrom . import scoring_tool\nopen('agent/examples.jsonl')\n",
    "agent/scoring_tool.py": "def score(lead): ...\n",
    "agent/examples.jsonl": "",
    "prompts/system.md": "",
    "serve.py": "",
}
THE_EVAL = {"ci/main.py", "lib/compare.py", "lib/fold.py", "store/pairs.json"}


def locked(texts, **options):
    may_edit = guarded(texts, **{"editable": ["**"], **options}).editable
    return {path for path in texts if not may_edit(path)}


@pytest.mark.parametrize(
    ("command", "wrappers"),
    [
        ("python ci/main.py", {}),
        ("sh go.sh", {"go.sh": "set -e\n# python serve.py\npython -m ci.main\n"}),
        ("./bin/go", {"bin/go": '#!/bin/bash\nexec python "$(dirname "$0")/../ci/main.py"\n'}),
        ("bash -c 'cd ci && python main.py'", {}),
        ("make -s run", {"Makefile": "MAIN = ci/main.py\nserve:\n\tpython serve.py\nrun: go\ngo:\n\t@$(PY) $(MAIN)\n"}),
        ("make", {"Makefile": ".PHONY: all\nall:\n\tsh a.sh\n", "a.sh": "sh b.sh", "b.sh": "python ci/main.py"}),
        ("npm run go", {"package.json": json.dumps({"scripts": {"go": "npm run b", "b": "python ci/main.py"}})}),
        ("uv run go", {"pyproject.toml": '[project.scripts]\ngo = "ci.main:main"\n'}),
    ],
)
@pytest.mark.parametrize("run", [RUN, RUN.replace('"ECDYSIS_OUTPUT"', '"OUT"')])
def test_a_wide_pattern_leaves_out_the_eval_and_keeps_the_agent(command, wrappers, run):
    assert locked(PROJECT | wrappers | {"ci/main.py": run}, command=command) == THE_EVAL | set(wrappers)


def test_javascript_imports():
    texts = {
        "run.mjs": 'import { reply } from "./src/main.js";\nconst { same } = require("./src/match");\n',
        "src/main.js": "export const reply = () => 1;\n",
        "src/match.js": "export function same(output, expected) {}\n",
    }
    assert locked(texts, command="node run.mjs") == {"run.mjs", "src/match.js"}


def test_an_agent_with_a_neutral_name_or_beside_the_eval_stays_editable():
    texts = {"run.py": "import router, grader\nopen('rules.txt')\n", "router.py": "", "grader.py": "", "rules.txt": ""}
    assert locked(texts, command="python run.py") == {"run.py", "grader.py"}
    texts = {"evals/run.py": "import agent, util\n", "evals/agent.py": "", "evals/util.py": "", "evals/prompt.md": ""}
    assert locked(texts) == {"evals/run.py", "evals/util.py"}


def test_a_wrapper_may_run_the_agent_too():
    texts = {"go.sh": "python agent/main.py | python tally.py", "agent/main.py": "", "tally.py": ""}
    assert locked(texts, command="sh go.sh") == {"go.sh", "tally.py"}


def test_what_a_test_runner_finds_by_itself():
    texts = {"tests/test_a.py": "import app\n", "tests/data/a.json": "", "conftest.py": "", "app.py": ""}
    assert locked(texts, command="pytest") == texts.keys() - {"app.py"}
    assert locked(texts, command="pytest", editable=["app.py", "tests/**"]) == texts.keys() - {"app.py"}


@pytest.mark.parametrize("editable", [["**"], ["evals/prompts/**", "evals/agent/**"]])
def test_an_agent_in_a_folder_inside_the_evals(editable):
    run = "from agent import main\nopen('prompts/a.md')\n"
    texts = {"evals/run.py": run, "evals/agent/main.py": "", "evals/prompts/a.md": ""}
    assert locked(texts, editable=editable) == {"evals/run.py"}


@pytest.mark.parametrize("path", ["json.py", "ci/json.py", "ci/more.txt", "conftest.py", "sitecustomize.py"])
def test_a_new_file_that_the_eval_would_load(path):
    may_edit = guarded(PROJECT, editable=["**"], command="python ci/main.py").editable
    assert not may_edit(path) and may_edit("agent/checks.py") and may_edit("notes.md")


@pytest.mark.parametrize("folder", ["agent", "app"])
@pytest.mark.parametrize("name", ["scoring_tool", "credit_score", "judge"])
def test_a_narrow_pattern_keeps_the_agents_files_whatever_their_names(folder, name):
    texts = {"evals/run.py": f"import {folder}.{name}\n", f"{folder}/{name}.py": "def score(x): ...\n"}
    assert not locked(texts, editable=[f"{folder}/**"]) - {"evals/run.py"}
    texts |= {"evals/run.py": f"from {folder} import main, {name}\n", f"{folder}/main.py": f"from . import {name}\n"}
    assert not locked(texts, editable=[f"{folder}/**"]) - {"evals/run.py"}


def test_a_grader_among_the_sources_is_left_out_unless_it_is_named():
    texts = {"run.py": "from src import main, grader\n", "src/main.py": "", "src/grader.py": ""}
    assert locked(texts, editable=["src/**"], command="python run.py") == {"run.py", "src/grader.py"}
    assert locked(texts, editable=["**", "src/grader.py"], command="python run.py") == {"run.py"}


def test_models_do_not_see_the_evals_files_and_doctor_names_them(harness, model):
    harness.commit({"eval.py": f"import marks\n{EVAL}", "marks.py": "# THE-KEY\n"})
    harness.configure(harness={"editable": ["**"]})

    assert harness.round().status == "merged"
    assert not any("THE-KEY" in request.text or 'task-01\\": ' in request.text for request in model.requests)
    assert "eval.py, marks.py, tasks.json" in harness.cli("doctor").stdout


def test_a_round_rejects_an_edit_behind_a_wrapper(harness):
    command = harness.settings["collector"]["command"]
    harness.commit({"go.sh": command})
    edit = "echo beta >> agent/prompt.md; echo {} > tasks.json"
    harness.configure(harness={"editable": ["**"]}, collector={"command": "sh go.sh"}, editor={"command": edit})

    record = harness.round()
    assert record.status == "rejected" and "tasks.json" in record.reason
