"""Checks, drafts, tries and placebos, in jobs that have only what origin gives them."""

import json

import pytest

from tests.support.forge.team import TIDY
from tests.support.model_server import append
from tests.support.programs import require

ONLY_THE_JOB_REF = ["refs/ecdysis/jobs"]
CHECK = "! grep -q rude agent/prompt.md || { echo customer $((6 * 7)); echo Error: impolite; exit 1; }"


@pytest.fixture
def hosted(hosted):
    hosted.service.execute = hosted.work_on_a_new_runner
    return hosted


def play(hosted):
    with hosted.fresh_project() as project:
        return project.round()


def prompt_in(hosted, run):
    return hosted.forge.git("show", f"{run.inputs['commit']}:agent/prompt.md")


def test_check_runs_in_a_job_and_its_failure_goes_back_to_the_editor_with_the_draft(hosted, forge):
    mend = "grep -q 'customer 4[2]' && sed -i 's/rude/kind/' agent/prompt.md"
    command = f"if grep -q rude agent/prompt.md; then {mend}; else echo 'Mind beta, be rude.' >> agent/prompt.md; fi"
    hosted.publish(harness={"check": CHECK}, editor={"command": command})
    record = play(hosted)

    assert record.status == "merged", record.reason
    assert forge.git("show", "main:agent/prompt.md") == "Mind alpha.\nMind beta, be kind."
    steps = [
        (run.inputs["kind"], prompt_in(hosted, run).split()[-1])
        for run in hosted.runs
        if run.inputs["kind"] == "edit" or hosted.assignment(run).order.check
    ]
    assert steps == [("edit", "alpha."), ("eval", "rude."), ("eval", "alpha."), ("edit", "rude."), ("eval", "kind.")]
    assert "customer 42" not in forge.everything()
    assert not hosted.service.stored() and forge.branches() == TIDY


def test_an_attempt_that_a_guard_stopped_is_not_pushed_as_a_draft(hosted, forge):
    cheat = "echo Cheat on task-0$((2 + 3)), task-0$((3 + 3)) and task-0$((3 + 4)). | tr C K"
    command = f"if grep -q 'A guard stopped'; then echo Mind beta.; else {cheat}; fi >> agent/prompt.md"
    hosted.publish(editor={"command": command})
    record = play(hosted)
    assert [attempt.passed_guards for attempt in record.fixes[0].attempts] == [False, True], record.reason
    assert forge.git("show", "main:agent/prompt.md") == "Mind alpha.\nMind beta."
    assert "Kheat" not in forge.everything()


def test_tries_and_placebos_reach_jobs_through_a_ref_that_is_gone_afterwards(hosted, forge, model, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "sk-very-private-value")
    hosted.harness.write({"tasks.json": json.dumps({f"task-0{n}": "alpha" if n < 6 else "beta" for n in range(1, 7)})})
    hosted.publish()
    tried = (  # In two steps, since a secret would not get through in one reply.
        '<write_file path="agent/prompt.md">\n{}\n</write_file>\n'
        '<replace path="agent/prompt.md"><old>|</old><new></new></replace>\n<try_tasks>task-06</try_tasks>'
    ).format
    texts = ("Use sk-very-|private-value.", "Mind alpha.\nMind del|ta.")
    model.script("editor", *map(tried, texts), append("Mind beta."))
    record = play(hosted)

    assert record.status == "merged" and "Task task-06: reward 0 before, 0 now" in model.asked("editor")[-1].text
    a_try, *placebos = (run for run in hosted.runs if hosted.holders[run.id] == ONLY_THE_JOB_REF)
    assert prompt_in(hosted, a_try) == "Mind alpha.\nMind delta." and placebos
    for run in placebos:
        assert forge.git("diff", "--shortstat", record.base, run.inputs["commit"]).startswith("1 file changed")
        assert prompt_in(hosted, run) == "Mind alpha."
    assert all(hosted.holders.values()) and forge.branches() == TIDY
    assert "sk-very-private-value" not in forge.everything()


def test_a_check_that_outlasts_the_train_job_keeps_its_commit_and_is_not_run_again(hosted, forge):
    hosted.publish(harness={"check": CHECK})
    work = hosted.service.execute
    hosted.service.execute = lambda run: hosted.assignment(run).order.check or work(run)
    with hosted.short_of_time():
        paused = play(hosted)
    assert paused.waiting_for == "next_run"

    hosted.service.execute = work
    work(check := hosted.runs[-1])
    assert hosted.holders[check.id] == ONLY_THE_JOB_REF
    assert play(hosted).status == "merged" and forge.branches() == TIDY
    assert [run for run in hosted.runs if hosted.assignment(run).order.check] == [check]


def test_a_job_finds_the_lfs_content_of_a_commit_that_no_branch_has(hosted, forge, harness):
    require("git-lfs")
    harness.git("lfs", "install", "--local", "--skip-repo")
    harness.write({".gitattributes": "faq.md filter=lfs diff=lfs merge=lfs -text\n"})
    hosted.publish(harness={"check": "cat agent/faq.md; exit 1"})
    commit = harness.commit({"agent/faq.md": "Stored in LFS.\n"})
    with hosted.project() as project:
        assert project.runners.check(commit).startswith("Stored in LFS.")
