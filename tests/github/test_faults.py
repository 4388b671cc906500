"""GitHub's refusals, lost answers and kills."""

import pytest

from tests.support.forge import messages
from tests.support.forge.team import TIDY


def test_each_refusal_names_the_setting_and_the_round_goes_on_once_it_is_changed(team, forge, model):
    def refused(method, path, reply):
        forge.proxy.fail(method, path, reply, times=2)  # The round tries once more, to show its error.
        return team.round()

    team.host()
    forge.proxy.fail("POST", r"agent-\w+/labels", messages.NO_NEW_LABELS, times=9)
    record = refused("POST", "/pulls", messages.PULL_REQUESTS_OFF)
    assert record.status == "error" and "Allow GitHub Actions to create and approve pull requests" in record.reason
    assert forge.branches() == TIDY
    assert "rate limit is used up" in refused("POST", "/comments", messages.RATE_LIMIT).reason
    assert "`statuses: write`" in refused("POST", r"/statuses/\w+", messages.NO_PERMISSION).reason

    forge.on_push(f"case $ref in refs/heads/ecdysis/round/*) echo '{messages.WORKFLOW_PUSH}'; exit 1; esac")
    assert "`workflows` permission (Workflows: read and write)" in team.round().reason
    forge.on_push(":")
    merged = team.round()
    assert (merged.id, merged.status) == (record.id, "merged") and len(forge.pulls()) == 1
    assert len(model.asked("moderator")) == len(model.asked("editor")) == 1


def test_a_lost_answer_makes_no_twin(team, forge):
    team.host(github={"approval": "spec"})
    for path in ("/pulls", "/comments"):
        forge.proxy.fail("POST", path, messages.BAD_GATEWAY, after_effect=True)
        forge.proxy.fail("POST", path, messages.SECONDARY_RATE_LIMIT)
    assert team.round().waiting_for == "spec_approval"
    assert len(forge.pulls()) == 1 and len(forge.comments(1)) == 2


@pytest.mark.parametrize("moment", ["opened", "squashed", "landed"])
def test_after_a_kill_a_fresh_clone_finishes_the_round_and_leaves_nothing(team, forge, model, moment):
    base = team.host()
    process = team.runner().start("round", "--github")

    def kill(request, _):
        if process.poll() is None and (moment != "landed" or forge.tip() != base):
            reply = forge.proxy.forward(request)
            process.kill()
            process.wait()
            return reply
        return None

    if moment == "squashed":
        forge.proxy.before("GET", "/branches/main", lambda: forge.proxy.route("GET", "/pulls/1", kill))
    else:
        forge.proxy.route(*{"opened": ("POST", "/pulls"), "landed": ("GET", "/pulls/1")}[moment], kill)
    process.communicate()
    assert process.returncode == -9 and "ecdysis/lease" in forge.branches()

    with team.runner().project(github=True) as project:
        project.resume()
    (record,), (pull,) = team.rounds(), forge.pulls()
    assert (record.merged, record.landed_unscored, record.actions) == (forge.tip(), False, ())
    assert forge.tip("main^") == base and pull["merged"] and forge.branches() == TIDY
    assert len(forge.comments(1)) == len(model.asked("moderator")) == len(model.asked("editor")) == 1


def test_a_push_whose_workflow_check_timed_out_is_tried_again(team, forge):
    team.host()
    forge.on_push(f"[ -e refused ] || {{ touch refused; echo '{messages.WORKFLOW_CHECK_TIMEOUT}'; exit 1; }}")
    assert team.round().status == "merged" and (forge.bare / "refused").exists()
