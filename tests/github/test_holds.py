"""A comment that may be a rejection, and does not count as a command, holds the round."""

import time

import pytest

from tests.support.model_server import append


def edit(forge, comment, body):
    time.sleep(1.1)  # Comments carry whole seconds.
    forge.api("PATCH", f"/issues/comments/{comment['id']}", {"body": body}, "writer")


def test_an_edited_rejection_outweighs_an_earlier_approval_until_a_clear_command(team, forge):
    base = team.waiting_to_merge().base
    forge.comment(1, "/ecdysis approve")
    said = forge.comment(1, "/ecdysis reject it refunds to much")
    edit(forge, said, "/ecdysis reject it refunds too much")
    assert team.round().waiting_for == "merge_approval" and "waits for a clear command" in forge.comments(1)[-1]

    forge.api("DELETE", f"/issues/comments/{said['id']}")
    forge.comment(1, "/ecdysis approve", "stranger")
    forge.comment(1, "/ecdysis aprove")
    assert team.round().waiting_for == "merge_approval" and forge.tip() == base

    forge.comment(1, "/ecdysis approve")
    assert team.round().status == "merged"


def test_an_edit_counts_from_when_it_was_made(team, forge):
    team.host(github={"approval": "spec"})
    team.round()
    said = forge.comment(1, "Let me think.")
    forge.comment(1, "/ecdysis approve")
    edit(forge, said, "/ecdysis revise Mind gamma instead.")
    assert team.round().waiting_for == "spec_approval"

    forge.comment(1, "/ecdysis reject No.")
    assert team.round().status == "rejected"


@pytest.mark.parametrize(
    "body",
    [
        "/ecdysis rejct too eager",
        "/ecdysis revise",
        "This is wrong.\r\n/ecdysis reject",
        "Please `/ecdysis reject` this.",
        "/ecdysis approve\nOn second thought: /ecdysis reject",
    ],
)
def test_an_unclear_command_holds_a_round_that_needs_no_approval(team, forge, model, body):
    base = team.host()
    model.script("editor", lambda _: (forge.comment(1, body), append("Mind beta."))[1])
    assert team.round().waiting_for == "merge_approval" and forge.tip() == base

    forge.comment(1, "/ecdysis approve")
    assert team.round().status == "merged"


def test_other_comments_hold_nothing(team, forge, model):
    def comment(_):
        forge.comment(1, "/ecdysis rejct", "stranger")
        forge.comment(1, "> /ecdysis reject WHY\n\nSee ./ecdysis.toml and https://example.invalid/ecdysis too.")
        forge.comment(1, "I would say `/ecdysis approve`.")
        forge.comment(1, "/ecdysis stop")
        forge.comment(1, "/ecdysis approve")
        return append("Mind beta.")

    team.host()
    model.script("editor", comment)
    assert team.round().status == "merged"
