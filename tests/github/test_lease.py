"""One round at a time, across clones and machines."""

from datetime import timedelta

import pytest

from ecdysis_bot.common.errors import Busy
from ecdysis_bot.github import lease
from ecdysis_bot.record.round import Round, now
from tests.support.forge.hosted import wait_until
from tests.support.forge.messages import Reply


def hold_elsewhere(forge, harness, age=timedelta(0), run=None):
    holder = lease.Holder(machine="another", pid=1, run=run, renewed=now() - age)
    commit = harness.git("commit-tree", "HEAD^{tree}", "-m", holder.model_dump_json())
    forge.git("push", "--force", "origin", f"{commit}:{lease.REF}", cwd=harness.path)
    return commit


def is_free(harness):
    try:
        with harness.project(github=True) as project, project.backend.exclusive():
            return True
    except Busy:
        return False


def test_a_second_clone_leaves_cleanly_while_the_first_keeps_its_lease_alive(team, forge, harness, monkeypatch):
    team.host()
    monkeypatch.setattr(lease, "HEARTBEAT", timedelta(seconds=0.5))
    with harness.project(github=True) as project, project.backend.exclusive():
        first = forge.tip(lease.REF)
        wait_until(lambda: forge.tip(lease.REF) != first)
        with pytest.raises(Busy, match="already running"):
            team.round()
    assert forge.branches() == ["main"]


def test_another_machines_lease_ends_with_its_run_or_by_age(team, forge, harness):
    team.host()
    run = {"status": "in_progress"}
    forge.proxy.route("GET", "/actions/runs/7", lambda *_: Reply(200, run))
    hold_elsewhere(forge, harness, run=7)
    assert not is_free(harness)
    run["status"] = "completed"
    assert is_free(harness)

    hold_elsewhere(forge, harness, age=lease.EXPIRY / 2)
    assert not is_free(harness)
    hold_elsewhere(forge, harness, age=lease.EXPIRY)
    assert is_free(harness)


def test_a_run_that_lost_its_lease_lands_nothing(team, forge, harness):
    base, taken = team.host(), []

    def take_over_before_the_last_push():
        forge.proxy.before("POST", r"/statuses/\w+", lambda: taken.append(hold_elsewhere(forge, harness)))

    forge.proxy.before("GET", "/branches/main", take_over_before_the_last_push)
    with pytest.raises(Busy, match="took over"):
        team.round()
    assert forge.tip() == base and [forge.tip(lease.REF)] == taken


def test_histories_that_grow_at_once_are_merged(team):
    base = team.host()
    records = [Round(base_branch="main", base=base).ended("no_failures", "All pass.") for _ in range(2)]
    one, other = (team.runner().project(github=True).backend for _ in records)
    with one.exclusive(), other.exclusive(across_machines=False):
        other.save(records[0])
        one.save(records[1])
    assert {record.id for record in team.rounds()} == {record.id for record in records}
