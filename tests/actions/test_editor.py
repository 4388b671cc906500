from secrets import token_urlsafe

import pytest

from ecdysis_bot.common.errors import EcdysisError
from ecdysis_bot.editor.editable import Editable
from ecdysis_bot.editor.protocol import EditJob, NoEdit


def edit(hosted, command, brief=lambda _: "Fix it."):
    hosted.publish(editor={"command": command, "secrets": ["EDITOR_KEY"]})
    with hosted.project() as project:
        files = Editable.at(project.repository, project.base_commit, project.config).files
        return project.runners.editor.edit(EditJob(project.base_commit, brief, files, bool, list))


def test_a_brief_that_compresses_badly_is_shortened_to_fit(hosted):
    changes = edit(hosted, "cat > agent/brief.md; rm agent/prompt.md", lambda length: token_urlsafe(length)[:length])
    assert 30_000 < len(changes["agent/brief.md"].content) < 60_000
    assert changes["agent/prompt.md"] is None


@pytest.mark.parametrize(
    ("command", "failure", "reason"),
    [
        ("echo $EDITOR_KEY > agent/key.md", NoEdit, "held the value of a secret"),
        ("echo $EDITOR_KEY is wrong; exit 4", EcdysisError, r"\[secret\] is wrong"),
    ],
)
def test_a_failure_comes_back_once_and_without_the_secret(hosted, monkeypatch, command, failure, reason):
    monkeypatch.setenv("EDITOR_KEY", "hush-0123456789")
    with pytest.raises(failure, match=reason):
        edit(hosted, command)
    [run] = hosted.runs
    assert b"hush" not in run.uploaded[0] and b'"changes": {}' in run.uploaded[0]
    assert not hosted.service.stored()
