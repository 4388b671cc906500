"""Rounds with several fixes and attempts: what the pull request shows, and what reaches origin."""

import sys

from tests.support.forge.fixes import propose
from tests.support.forge.team import TIDY
from tests.support.harness import Harness

CHECK = """\
from pathlib import Path

if any("rude" in path.read_text() for path in Path("agent").glob("*.md")):
    print("customer", 6 * 7, "was here")
    raise SystemExit("Error: the prompt is impolite")
"""


def table(pull):
    rows = pull["body"].partition("### Fixes\n\n")[2].partition("\n\n")[0].splitlines()[2:]
    return dict(row.strip("| ").split(" | ") for row in rows)


def test_several_fixes_land_as_one_commit_and_the_pull_request_says_what_became_of_each(team, forge, model):
    base = team.host()
    propose(model, beta=["Mind beta.\n"], manners=["Be nice.\n"], gamma=["Mind gamma.\n"])
    record = team.round()

    (pull,) = forge.pulls()
    assert pull["merged"] and forge.git("rev-list", "--parents", "-1", "main") == f"{record.merged} {base}"
    assert forge.git("diff", "--name-only", base, "main").split() == ["agent/beta.md", "agent/gamma.md"]
    outcomes = {name: outcome.split(".")[0] for name, outcome in table(pull).items()}
    assert outcomes == {"beta": "Merged", "manners": "Dropped", "gamma": "Merged"}
    assert "0.33 → 1.00" in pull["body"] and forge.branches() == TIDY
    for fix in record.fixes:
        assert forge.git("merge-base", fix.latest.commit, "ecdysis/history") == fix.latest.commit


def test_no_stopped_attempt_no_output_of_check_and_no_secret_reaches_origin(team, forge, harness, model, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "sk-very-private-value")
    harness.write({"check.py": CHECK})
    team.host(harness={"check": f"{sys.executable} -S check.py"})
    propose(
        model,
        beta=["Mind beta, and be rude.\n", "Mind beta.\n"],
        gamma=["Cheat on task-09, task-10 and task-11.\n"],
        key=["Use sk-very-|private-value.\n"],
    )
    record = team.round()

    beta, gamma, key = record.fixes
    assert (record.status, record.files) == ("merged", ("agent/beta.md",))
    assert "customer 42" in beta.attempts[0].details and "impolite" in table(forge.pulls()[0])["beta"]
    assert "guard" in gamma.problem and "secret" in key.problem
    sent = forge.everything()
    assert "be rude" in sent
    assert not [text for text in ("customer 42", "Cheat on", "sk-very-private-value") if text in sent]


def test_a_stopped_attempt_that_stands_for_the_round_is_not_pushed_either(team, forge, model):
    team.host()
    propose(model, gamma=["Cheat on task-09, task-10 and task-11.\n"])
    record = team.round()
    assert record.status == "rejected" and "guard" in forge.comments(1)[-1]
    assert "Cheat on" not in forge.everything() and forge.branches() == TIDY
    shown = Harness(forge.clone(), model.url, create=False).cli("show", record.id)
    assert shown.exit_code == 0 and "guard" in shown.stdout, shown.stderr


def test_an_unproven_fix_carries_over_to_a_fresh_clone(team, forge, harness, model):
    unlimited = harness.read("ecdysis.toml")
    team.host(budget={"rollouts": 37})  # Enough to start screening, and then too few for the test.
    propose(model, beta=["Mind beta.\n"])
    first = team.round()
    assert first.status == "inconclusive" and forge.branches() == TIDY, first.reason

    base = team.push("main", {"ecdysis.toml": unlimited})
    propose(model, gamma=["Mind gamma.\n"])
    second = team.round()
    assert second.status == "merged" and forge.tip("main^") == base and len(model.asked("editor")) == 2
    assert (team.file("agent/beta.md"), team.file("agent/gamma.md")) == ("Mind beta.", "Mind gamma.")
    assert f"Merged, from round {first.id}." in table(forge.pulls()[1]).values()
