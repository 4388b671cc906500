"""Signing in, and where the token goes."""

import pytest

from ecdysis_bot.common.errors import EcdysisError, UsageError
from ecdysis_bot.github.check import permission_problems
from tests.support.forge.hosted import app_key
from tests.support.forge.messages import BAD_CREDENTIALS, Reply


def connect(harness):
    return harness.project(github=True).connect()


def can_push(harness):
    with harness.project(github=True) as project, project.backend.exclusive():
        return True


def test_an_app_finds_its_installation_and_pushes_with_its_token(team, forge, harness, monkeypatch):
    team.host()
    monkeypatch.setenv("GITHUB_TOKEN", "not-the-one-to-use")
    monkeypatch.setenv("ECDYSIS_APP_ID", "12")
    with pytest.raises(UsageError, match="needs both"):
        connect(harness)
    monkeypatch.setenv("ECDYSIS_APP_PRIVATE_KEY", "key.pem")
    with pytest.raises(UsageError, match="no private key"):
        connect(harness)
    monkeypatch.setenv("ECDYSIS_APP_PRIVATE_KEY", app_key())
    with pytest.raises(UsageError, match="Install the App"):
        connect(harness)

    forge.install_app()
    connection = connect(harness)
    assert (
        can_push(harness)
        and connection.login == "trainer[bot]"
        and connection.secrets.found_in(forge.env["GITHUB_TOKEN"])
    )


def test_a_missing_or_stale_token_says_what_to_set(team, forge, harness, monkeypatch):
    team.host()
    monkeypatch.delenv("GITHUB_TOKEN")
    with pytest.raises(UsageError, match="Set GITHUB_TOKEN"):
        connect(harness)
    monkeypatch.setenv("GH_TOKEN", forge.env["GITHUB_TOKEN"])
    monkeypatch.delenv("GITHUB_REPOSITORY")
    assert connect(harness).name == forge.name
    forge.proxy.fail("GET", forge.name, BAD_CREDENTIALS)
    with pytest.raises(EcdysisError, match="not expired"):
        connect(harness)


def test_git_gets_the_token_for_the_servers_host_only(team, forge, harness):
    team.host()
    harness.git("config", f"http.{forge.gitea.url}/.extraheader", "Authorization: token left-by-a-checkout")
    assert can_push(harness)
    harness.git("remote", "set-url", "origin", forge.git_url.replace("127.0.0.1", "localhost"))
    with pytest.raises(EcdysisError, match="could not sign in"):
        can_push(harness)


def test_doctor_hears_of_settings_that_would_stop_a_round(team, forge, harness, monkeypatch):
    team.host()
    assert permission_problems(connect(harness)) == []
    monkeypatch.setenv("GITHUB_TOKEN", forge.gitea.tokens["stranger"])
    settings = {"default_workflow_permissions": "read", "can_approve_pull_request_reviews": False}
    forge.proxy.route("GET", "/actions/permissions/workflow", lambda *_: Reply(200, settings))
    push, pull_requests = permission_problems(connect(harness))
    assert "`contents: write`" in push and "Allow GitHub Actions" in pull_requests
    forge.on_push(f"echo 'Permission to {forge.name}.git denied to github-actions[bot].'; exit 1")
    with pytest.raises(EcdysisError, match="`contents: write`"):
        can_push(harness)


def test_origin_may_be_a_folder(forge, harness, tmp_path):
    harness.git("clone", "--bare", ".", tmp_path / "origin.git")
    harness.git("remote", "add", "origin", tmp_path / "origin.git")
    assert can_push(harness) and harness.git("ls-remote", "--refs", "origin").split()[1::2] == ["refs/heads/main"]
