"""`init` proposes the project's tests, and both it and `doctor` notice files that the models would not see."""

import json
import subprocess

import pytest

from ecdysis_bot.api.onboarding import doctor, init
from tests.onboarding.projects import PROMPTFOO, PYTEST, TAU2
from tests.support.harness import EVAL

RULE = "Never refund more than the price of the order, whatever is said."
MESSAGES = [
    {"role": "system", "content": f"Mind alpha.\n{RULE}"},
    {"role": "assistant", "tool_calls": [{"function": {"name": "pay_back", "arguments": "{}"}}]},
]
USED = {"shop/terms.md": f"# Terms\n\n{RULE}\n", "shop/payments.py": "def pay_back():\n    pass\n"}


def test_the_check_runs_the_tests_and_not_the_eval(repository):
    made = repository(PYTEST)
    check = init(made.folder).config.harness.check
    assert json.dumps(check) in made.read("ecdysis.toml")
    assert "1 passed" in subprocess.run(check, shell=True, cwd=made.folder, capture_output=True, text=True).stdout


@pytest.mark.parametrize(
    ("files", "check"),
    [
        ({path: text for path, text in PYTEST.items() if "units" not in path}, None),
        (TAU2 | {"tests/test_agent.py": ""}, None),
        (PROMPTFOO | {"package.json": '{"scripts": {"test": "promptfoo eval"}}'}, None),
        (PROMPTFOO | {"package.json": '{"scripts": {"test": "vitest"}}'}, "CI=true npm test"),
    ],
)
def test_tests_that_are_the_eval_or_call_models_are_no_check(repository, files, check):
    assert init(repository(files).folder).config.harness.check == check


def test_init_adds_what_the_agent_imports_and_what_saved_runs_show(repository):
    agent = {
        "support/agent.py": f"from shop import money\n{PYTEST['support/agent.py']}",
        "shop/money.py": "CENTS = 100\n",
    }
    saved = {"results.jsonl": json.dumps({"task_id": 1, "reward": 0, "messages": MESSAGES})}
    done = init(repository(PYTEST | USED | agent | saved | {"shop/unused.py": "X = 1\n"}).folder)
    assert done.config.harness.context == ("shop/money.py", "shop/payments.py", "shop/terms.md")


def test_doctor_names_the_policy_and_the_tools_that_the_models_cannot_see(harness):
    def finding():
        return next(each for each in doctor(harness.folder) if each.topic == "context")

    harness.commit(USED | {"eval.py": EVAL.replace("json.dumps(line)", f"json.dumps(dict(line, messages={MESSAGES}))")})
    warned = finding()
    assert (
        warned.status == "warn" and "shop/terms.md is in" in warned.text and "shop/payments.py defines" in warned.text
    )
    harness.configure(harness={"context": ["shop/**"]})
    assert finding().status == "pass"
