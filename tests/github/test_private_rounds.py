"""Nothing that the user has not pushed reaches the server."""

import pytest

from ecdysis_bot import EcdysisError
from tests.support.model_server import append, spec

MARK = "UNRELEASED"


def everything_on(forge):
    return forge.git("log", "--all", "--patch", "-m")


def private_round(harness, model, line="Be nice."):
    """A round on a branch that is never pushed, whose every part bears the mark."""
    harness.git("switch", "--quiet", "-c", "wip")
    harness.commit({"plans.md": f"{MARK} plans\n"})
    model.script("moderator", spec(f"Mention the {MARK} product."))
    model.script("editor", append(f"{line} {MARK}"))
    record = harness.round()
    harness.git("switch", "--quiet", "main")
    model.requests.clear()
    return record


@pytest.mark.parametrize("line", ["Be nice.", "Mind gamma."], ids=["rejected", "merged"])
def test_a_round_on_an_unpushed_branch_stays_local_until_that_is_pushed(team, forge, harness, model, line):
    team.host()
    private = private_round(harness, model, line)
    public = harness.round(github=True)
    assert public.status == "merged" and MARK not in everything_on(forge) + str(model.requests)
    assert [record.id for record in team.rounds()] == [public.id]
    assert harness.rounds()[0] == private and f"+{line} {MARK}" in harness.cli("show", private.id).stdout

    forge.git("push", "origin", "wip", cwd=harness.path)
    with harness.project(github=True) as project:
        project.resume()
    assert [record.id for record in team.rounds()] == [private.id, public.id] and harness.rounds()[0] == private
    assert forge.git("merge-base", private.candidate, "ecdysis/history") == private.candidate


@pytest.mark.parametrize("by_hand", [False, True])
def test_a_branch_that_already_holds_private_commits_does_not_leak_them(team, forge, harness, model, by_hand):
    """With no remote, the history is written as the first release wrote it."""
    model.script("editor", append("Be brief."))
    harmless = harness.round()
    private = private_round(harness, model)
    assert harness.git("merge-base", private.base, "ecdysis/history") == private.base
    harness.git("branch", "-D", "wip")
    team.host()

    latest = harness.round(github=not by_hand)
    forge.git("push", "origin", "ecdysis/history", cwd=harness.path)
    assert MARK not in everything_on(forge) + str(model.requests)
    assert [record.id for record in team.rounds()] == [harmless.id, latest.id]
    harness.git("reflog", "expire", "--expire=now", "--all")
    harness.git("gc", "--quiet", "--prune=now")
    assert harness.rounds()[:2] == [harmless, private] and "+Be nice." in harness.cli("show", private.id).stdout


def test_a_push_by_hand_carries_a_training_and_no_private_round(team, forge, harness, model):
    team.host()
    private_round(harness, model)
    model.script("editor", append("Mind beta."), append("Mind gamma."))
    with harness.project() as project:
        trained = project.train(2)
    forge.git("push", "origin", "main", "ecdysis/history", cwd=harness.path)
    assert team.rounds() == trained and MARK not in everything_on(forge) + str(model.requests)


def test_an_amended_merge_is_the_users_commit(team, forge, harness, model):
    team.host()
    first = harness.round()
    harness.write({"README.md": MARK})
    harness.git("commit", "--quiet", "--all", "--amend", "--no-edit")
    model.script("editor", append("Be nice."))
    harness.round()
    forge.git("push", "origin", "ecdysis/history", cwd=harness.path)
    assert team.rounds() == [first] and MARK not in everything_on(forge)


def test_private_rounds_teach_later_ones_on_their_branch_also_after_a_rebase(team, harness, model):
    team.host()
    private_round(harness, model)
    harness.commit({"README.md": "Newer.\n"})
    harness.git("rebase", "--quiet", "main", "wip")
    harness.round()
    assert f"Mention the {MARK} product" in model.asked("analyst")[0].text


def test_a_local_merge_and_a_local_rollback_are_published_only_with_their_commits(team, forge, harness):
    def published():
        with harness.project(github=True) as project:
            project.resume()
        return [(record.id, record.reverted) for record in team.rounds()]

    team.host()
    record = harness.round()
    assert published() == [] and "Mind beta." not in everything_on(forge)

    team.push("main", {"README.md": "Newer.\n"})
    forge.git("pull", "--rebase", "origin", "main", cwd=harness.path)
    forge.git("push", "origin", "main", cwd=harness.path)
    with harness.project(github=True) as project:
        project.resume()
    with harness.project() as project:
        revert = project.rollback(reason=MARK).reverted
    assert published() == [(record.id, None)] and MARK not in everything_on(forge)
    assert harness.rounds()[0].reverted == revert

    forge.git("push", "origin", "main", cwd=harness.path)
    assert published() == [(record.id, revert)]


def test_a_stale_tracking_branch_does_not_make_a_commit_pushed(team, forge, harness, model):
    team.host()
    private_round(harness, model)
    harness.git("update-ref", "refs/remotes/origin/wip", "wip")
    model.script("editor", append("Be brief."))
    harness.round()
    model.requests.clear()
    assert harness.round(github=True).status == "merged"
    assert f"{MARK} plans" not in everything_on(forge) and f"Mention the {MARK}" not in str(model.requests)


@pytest.mark.parametrize("github", [True, False])
@pytest.mark.parametrize("message", ["It broke.\n{}", "It broke. The collector reported: {}"])
def test_a_programs_output_stays_in_the_clone(team, forge, harness, github, message):
    def editor(*_):
        raise EcdysisError(message.format(MARK))

    team.host()
    assert MARK in harness.round(editor=editor, github=github).reason
    forge.git("push", "origin", "ecdysis/history", cwd=harness.path)
    assert team.rounds()[0].reason == "It broke." and MARK not in everything_on(forge) + str(forge.proxy.requests)
    assert MARK in harness.rounds()[0].reason


@pytest.mark.parametrize("fixes", ["a", "ab"])
def test_what_an_idle_editor_printed_is_not_published(team, forge, model, fixes):
    changes = [spec()["proposed_changes"][0] | {"fix": name} for name in fixes]
    model.script("moderator", spec() | {"proposed_changes": changes})
    team.host(editor={"command": f"echo {MARK.lower()} | tr a-z A-Z"})
    assert team.round().status == "no_candidate"
    assert MARK not in everything_on(forge) + str(forge.proxy.requests)
