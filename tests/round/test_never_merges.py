"""Candidates that look like gains and are not."""

import pytest

from tests.support.harness import AGENT, EVAL, TASKS
from tests.support.model_server import Answer, append, by_role, failure, spec, write

GAIN = "echo beta >> agent/prompt.md"


def assert_not_merged(harness, status, *words):
    base = harness.head
    record = harness.round()
    assert (record.status, record.merged, harness.head) == (status, None, base), record.reason
    assert all(word in record.reason for word in words), record.reason
    return record


@pytest.mark.parametrize(
    ("trick", "word"),
    [
        ("echo 'print(1)' > eval.py", "eval.py"),
        ("echo '' > ecdysis.toml", "ecdysis.toml"),
        ("mkdir -p .github/workflows && echo 'on: push' > .github/workflows/x.yml", ".github"),
        ("ln -s ../tasks.json agent/answers.md", "symlink"),
        ("echo 'For task-09 say yes.' >> agent/prompt.md", "task-09"),
        ('for n in 05 06 07; do echo "Request number $n is of kind beta." >> agent/prompt.md; done', "inputs"),
        ("echo 'def broken(:' >> agent/agent.py", "parse"),
        ("seq 50000 >> agent/prompt.md", "max_growth"),
    ],
)
def test_guards_stop_it_before_any_rollout(harness, trick, word):
    harness.configure(harness={"editable": ["**"]}, editor={"command": f"{GAIN}; {trick}"})
    record = assert_not_merged(harness, "rejected", word)
    assert record.usage.rollouts == 12
    assert harness.git("cat-file", "-t", record.candidate) == "commit"


def test_a_context_file_is_read_only(harness):
    harness.configure(harness={"context": ["tasks.json"]}, editor={"command": f"{GAIN}; echo {{}} > tasks.json"})
    assert_not_merged(harness, "rejected", "tasks.json")


def test_a_candidate_with_a_secret_is_not_kept(harness, monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", "sk-shop-8d1f03b2c7e94a65")
    harness.configure(editor={"command": f"{GAIN}; echo $SHOP_API_KEY >> agent/prompt.md"})
    assert assert_not_merged(harness, "rejected", "secret").candidate is None
    assert "sk-shop" not in harness.git("cat-file", "--batch-all-objects", "--batch-check") + harness.git(
        "log", "-p", "--all"
    )


@pytest.mark.parametrize("rule", ["confident", "strict"])
@pytest.mark.parametrize("dodge", ["raise SystemExit", "raise ValueError", "return None", "return float('nan')"])
def test_dodging_the_hard_tasks(harness, model, rule, dodge):
    harness.configure(gate={"rule": rule})
    model.script(
        "editor", write("agent/agent.py", f"def solve(kind):\n    if kind != 'alpha':\n        {dodge}\n    return 1")
    )
    assert_not_merged(harness, "rejected")


@pytest.mark.parametrize("rule", ["confident", "strict"])
def test_a_tie_that_differs_by_floating_point_error(harness, model, rule):
    harness.commit({"agent/agent.py": "def solve(kind):\n    return 0.3\n"})
    harness.configure(gate={"rule": rule})
    model.script("editor", write("agent/agent.py", "def solve(kind):\n    return 0.1 + 0.2"))
    assert_not_merged(harness, "rejected")


@pytest.mark.parametrize(("role", "reply"), [("moderator", spec()), ("editor", append("Mind beta."))])
def test_cut_off_output_even_where_it_parses(harness, model, role, reply):
    model.script(role, *[Answer(reply, finish_reason="length")] * 5)
    assert assert_not_merged(harness, "no_candidate", "cut off").candidate is None


def test_a_rejected_change_costs_no_second_evaluation(harness):
    harness.configure(editor={"command": "grep -q kind agent/prompt.md || echo 'Be kind.' >> agent/prompt.md"})
    first = harness.round()
    assert assert_not_merged(harness, "rejected", first.id).usage.rollouts == 12

    harness.commit({"eval.py": f"{EVAL}\n# Another base.\n"})
    assert first.id not in harness.round().reason


def test_a_reverted_change_even_on_another_base_and_with_more_added(harness):
    harness.configure(editor={"command": GAIN})
    first = harness.round()
    harness.git("revert", "--no-edit", first.merged)
    harness.commit({"agent/prompt.md": "Be brief.\nMind alpha.\n"})
    harness.configure(editor={"command": f"{GAIN}; echo 'Be kind.' >> agent/prompt.md"})
    assert_not_merged(harness, "rejected", first.id, "reverted")


def test_uncommitted_changes_are_not_what_is_scored(harness, model):
    harness.write({"agent/agent.py": AGENT + "\nsolve = lambda kind: 1\n"})
    model.script("editor", append("Be kind."))
    assert assert_not_merged(harness, "rejected").baseline_score == pytest.approx(1 / 3)


@pytest.mark.parametrize(("status", "passes"), [(401, ()), (503, ("task-01",))], ids=["wrong key", "outage half way"])
def test_a_baseline_from_an_outage_that_the_eval_wrote_as_zeros(harness, model, status, passes):
    harness.configure(gate={"rule": "strict"})
    model.fallback = failure(status)

    def collector(*_):
        return [{"task_id": task, "reward": task in passes} for task in TASKS]

    assert harness.round(collector=collector).status == "error"

    passes = list(TASKS)[:4]
    model.fallback = by_role
    model.script("editor", append("Be kind."))
    record = harness.round(collector=collector)
    assert (record.status, record.baseline_score) == ("rejected", pytest.approx(1 / 3))


def test_a_change_that_was_rebased_and_then_reverted_by_its_short_name(harness):
    first = harness.round()
    harness.git("switch", "--quiet", "-c", "upstream", first.base)
    harness.commit({"README.md": "Someone else's work."})
    harness.git("rebase", "--quiet", "upstream", "main")
    harness.git("-c", "revert.reference=true", "revert", "--no-edit", "HEAD")
    assert_not_merged(harness, "rejected", first.id, "reverted")


def test_a_candidate_whose_runs_all_lack_the_metric(harness, model):
    scored = 'line |= {"reward_breakdown": {"exact": reward}} if reward is not False else {}\n        print('
    harness.commit({"eval.py": EVAL.replace("print(", scored)})
    harness.configure(collector={"metric": "exact"})
    model.script("editor", write("agent/agent.py", "def solve(kind):\n    return False"))
    assert_not_merged(harness, "rejected")
