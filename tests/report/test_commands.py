"""`log`, `show` and `report` on a real history. The model is scripted."""

import json

import pytest

from ecdysis_bot.api.report import find_round, html_report, round_json, round_text
from ecdysis_bot.common.errors import UsageError
from tests.report.records import HOSTILE, install_history, long_history, saying
from tests.support.model_server import append


def test_a_plain_clone_without_a_config_shows_the_whole_history(harness, model, tmp_path):
    model.script("editor", append("Be polite."))
    rejected, merged = harness.round(), harness.round()
    harness.git("revert", "--no-edit", merged.merged)
    harness.commit({"ecdysis.toml": "not toml"})
    clone = harness.clone(tmp_path / "clone")
    refs = clone.git("for-each-ref")

    rows = [line.split()[:2] for line in clone.cli("log").stdout.splitlines()[1:]]
    assert rows == [[rejected.id, "rejected"], [merged.id, "reverted"]]
    (latest,) = clone.cli("log", "--json", "--limit", 1).lines
    assert (latest["id"], latest["reverted"]) == (merged.id, harness.git("rev-parse", "HEAD^"))

    clone.cli("show", rejected.id[-6:], "--format", "markdown", "--output", tmp_path / "round.md")
    clone.cli("report", "--output", tmp_path / "report.html")
    with clone.project() as project:
        views = [round_text(project, rejected), json.dumps(round_json(project, rejected))]
        assert find_round(project).reverted
    for view in (*views, (tmp_path / "round.md").read_text(), (tmp_path / "report.html").read_text()):
        assert all(part in view for part in ("Tell the agent to mind beta.", "The critic has spoken.", "+Be polite."))
    assert clone.git("for-each-ref") == refs


def test_json_keeps_a_models_exact_words(harness):
    install_history(harness.path, [saying(HOSTILE)])
    shown = harness.cli("show", "--json")
    assert shown.lines[0]["transcript"][0]["text"] == HOSTILE
    assert "##[" not in shown.stdout and "\x1b" not in shown.stdout


def test_a_missing_round_gets_one_message(harness):
    with harness.project() as project:
        assert "No round has run yet" in html_report(project)
        with pytest.raises(UsageError, match="No round is recorded"):
            find_round(project)
        install_history(harness.path, long_history(3, 2))
        with pytest.raises(UsageError, match="fits 3 rounds"):
            find_round(project, "2027")
