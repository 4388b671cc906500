"""Training stops by itself; frozen runs, comparisons and rollbacks."""

import json

import pytest

from ecdysis_bot import EcdysisError, ModelConfig, group_failures, read_results, review
from ecdysis_bot.common.errors import Busy, UsageError
from tests.support.harness import AGENT, TASKS
from tests.support.model_server import append, edit, write


def train(harness, *args, **options):
    with harness.project(**options) as project:
        return project.train(*args)


def statuses(rounds):
    return [record.status for record in rounds]


def test_it_stops_when_no_failures_are_left(harness, model):
    model.script("editor", append("Mind beta."), append("Mind gamma."))
    assert statuses(train(harness, 9)) == ["merged", "merged", "no_failures"]


def test_it_stops_when_patience_runs_out(harness, model):
    model.script("editor", *map(append, ["One.", "Mind beta.", "Two.", "Three.", "Mind gamma."]))
    assert statuses(train(harness, 9, 2)) == ["rejected", "merged", "rejected", "rejected"]


def test_it_stops_when_the_review_has_nothing_more_to_propose(harness, model):
    model.script("moderator", *[{"proposed_changes": []}] * 20)
    assert statuses(train(harness, 9)) == ["no_candidate"] * 2


@pytest.mark.parametrize("rollouts", [0, 20])
def test_a_budget_too_small_for_a_verdict_is_never_a_merge(harness, model, rollouts):
    base = harness.head
    (record,) = train(harness, 9, max_rollouts=rollouts)
    assert (record.status, harness.head, model.requests) == ("inconclusive", base, [])
    assert record.usage.rollouts <= rollouts


def test_a_dollar_budget_is_checked_before_each_call(harness, model):
    harness.configure(model={"price": {"input": 1e6, "output": 0}}, budget={"usd": 1})
    assert statuses(train(harness, 9)) == ["inconclusive"]
    assert len(model.requests) == 1


def test_the_papers_protocol_from_a_config_alone(harness, model):
    kinds = {f"case-{number}": ("alpha", "beta", "gamma", "delta")[number % 4] for number in range(40)}
    harness.commit({"tasks.json": json.dumps(kinds)})
    ids = list(kinds)
    harness.configure(tasks={"train": ids[:20], "test": ids[20:]}, gate={"rule": "strict", "trials": 3})
    model.script("editor", append("Mind beta."), append("Be kind."), append("Mind gamma."))

    ran = harness.cli("train", "--rounds", 3, "--json")
    assert [line["status"] for line in ran.lines] == ["merged", "rejected", "merged"]
    assert [line["rollouts"] for line in ran.lines] == [120, 120, 240]
    assert ran.lines[-1]["test"] == {"tasks": 20, "base": 0.25, "candidate": 0.75}
    assert not any(task in request.text for task in ids[20:] for request in model.requests)


def test_a_baseline_that_fell_is_reported_as_drift(harness, model):
    harness.round()
    model.script("editor", append("Be kind."))
    record = harness.round(collector=lambda *_: [{"task_id": task, "reward": 0} for task in TASKS])
    assert "fell from 0.67 to 0.00" in record.drift


def test_a_second_run_says_so_and_leaves(harness):
    with harness.project() as project, project.backend.exclusive():
        with pytest.raises(Busy):
            harness.round()
        ran = harness.cli("round")
    assert ran.exit_code == 0 and "already running" in ran.stderr
    assert harness.rounds() == []


def test_own_collector_editor_and_scorer(harness):
    harness.configure(gate={"rule": "strict"})

    def collector(folder, tasks, seed):
        prompt = (folder / "agent/prompt.md").read_text()
        return [{"task_id": task, "reward": TASKS[task] in prompt, "cost": len(prompt)} for task in tasks or TASKS]

    def editor(folder, spec, brief):
        assert spec.proposed_changes[0].description in brief
        (folder / "agent/prompt.md").write_text(prompts.pop(0))

    def thrift(runs):
        return -sum(run.cost for run in runs)

    prompts = ["Mind alpha, beta and gamma.", "alpha"]
    assert statuses(train(harness, 2, collector=collector, editor=editor, scorer=thrift)) == ["rejected", "merged"]
    assert harness.read() == "alpha"


def test_run_writes_what_analyze_and_review_read(harness, model, tmp_path):
    first = harness.head
    harness.round()
    output = tmp_path / "runs.jsonl"
    assert harness.cli("run", "--ref", first, "--output", output).exit_code == 0

    lines = [json.loads(line) for line in output.read_text().splitlines()]
    assert [line["task_id"] for line in lines] == list(TASKS)
    assert all(line["commit"] == first and line["task_set"] == "all" and line["seconds"] > 0 for line in lines)
    assert group_failures(read_results(output)).score == pytest.approx(1 / 3)
    assert review(read_results(output), ModelConfig(**harness.settings["model"])).spec.proposed_changes


def test_run_goes_on_past_a_task_that_takes_the_collector_down(harness):
    harness.commit({"agent/agent.py": AGENT.replace("    return", "    assert kind != 'beta', 'no beta'\n    return")})
    tasks = ["task-01", "task-05", "task-02"]
    with harness.project() as project:
        runs = list(project.run(tasks))
        assert [run.reward for run in runs] == [1, None, 1] and "no beta" in runs[1].error
        assert [run.task_id for run in project.run(tasks, fail_fast=True)] == tasks[:2]
    harness.configure(tasks={"test": ["task-09"]})
    with harness.project() as project:
        assert [run.task_id for run in project.run()][-2:] == ["task-04", "task-09"]


def test_compare_judges_a_branch_and_changes_nothing(harness, model):
    harness.configure(tasks={"test": ["task-04", "task-08", "task-12"]})
    harness.git("switch", "--quiet", "-c", "mine")
    harness.commit({"agent/prompt.md": "alpha beta"})
    refs = harness.git("for-each-ref")

    (verdict,) = harness.cli("compare", "main", "mine", "--tasks", "test", "--trials", 2, "--json").lines
    assert (verdict["outcome"], len(verdict["tasks"])) == ("better", 3)
    assert all(len(task["candidate"]) >= 2 for task in verdict["tasks"])
    with harness.project(base="mine") as project:
        assert project.compare("main").outcome == "rejected"
    assert (harness.git("for-each-ref"), model.requests) == (refs, [])


def test_compare_can_measure_a_commit_from_before_the_config_but_a_round_cannot(harness, model):
    config = harness.read("ecdysis.toml")
    harness.git("branch", "old", harness.commit({"ecdysis.toml": None}))
    harness.commit({"ecdysis.toml": config, "agent/prompt.md": "alpha beta"})
    with harness.project(base="old") as project:
        assert not project.config.tasks.test
        assert project.compare("main").outcome == "better"
        with pytest.raises(UsageError, match=r"ecdysis\.toml"):
            project.round()


def test_a_rollback_goes_through_where_a_person_already_undid_a_part(harness, model):
    def editor(folder, spec, brief):
        (folder / "agent/prompt.md").write_text("alpha beta")
        (folder / "agent/notes [1].md").write_text("Why beta matters.")

    base = harness.head
    assert harness.round(editor=editor).status == "merged"
    harness.commit({"agent/notes [1].md": None})
    assert harness.cli("rollback").exit_code == 0
    assert harness.git("diff", base) == ""


def test_rollback_reverts_and_records_why(harness, model):
    base, merged = harness.head, harness.round()
    assert harness.cli("rollback", "--reason", "Customers hate it.").exit_code == 0
    assert harness.git("diff", base) == "" and "Customers hate it." in harness.git("log", "-1")
    (record,) = harness.rounds()
    assert (record.id, record.reverted, record.actions[-1].text) == (merged.id, harness.head, "Customers hate it.")

    harness.git("revert", "--no-edit", "HEAD")
    assert harness.rounds()[0].reverted is None


def test_a_conflicting_rollback_changes_nothing_and_names_the_later_round(harness, model):
    reword = edit({"action": "replace", "path": "agent/prompt.md", "old": "beta", "new": "beta and gamma"})
    model.script("editor", write("agent/prompt.md", "Mind alpha.\nMind beta."), reword)
    first, second = train(harness, 2)
    with harness.project() as project:
        with pytest.raises(EcdysisError, match=second.id):
            project.rollback(first.id)
        assert harness.head == second.merged
        assert [project.rollback().id, project.rollback().id] == [second.id, first.id]
    assert harness.read() == "Mind alpha.\n"


def test_rollback_finds_a_round_that_was_rebased(harness):
    record = harness.round()
    harness.git("commit", "--quiet", "--amend", "--no-edit", "--reset-author")
    with harness.project() as project:
        assert project.rollback().id == record.id
    assert (harness.read(), harness.rounds()[0].reverted) == ("Mind alpha.\n", harness.head)


def test_a_ref_from_before_the_config_runs_with_the_present_one(harness):
    old = harness.commit({"ecdysis.toml": None})
    harness.configure()
    with harness.project(base=old) as project:
        assert len(list(project.run())) == 12
