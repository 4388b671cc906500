import json
import os
import re
import subprocess
from importlib.metadata import PathDistribution
from pathlib import Path

import pytest
import yaml

from ecdysis_bot.common.errors import UsageError
from ecdysis_bot.config import parse_config
from ecdysis_bot.github.workflows.generate import next_steps, workflow_files, workflow_name
from ecdysis_bot.github.workflows.source import find_source, origin_of
from tests.support.programs import require

ROOT = Path(__file__).parents[2]
SHA = "0123456789abcdef0123456789abcdef01234567"
SOURCE = f"https://example.invalid/team/ecdysis-bot.git@{SHA}"
SETTINGS = """
harness.editable = ["agent/**"]
collector = {command = "make eval", secrets = ["EVAL_KEY"]}
editor = {command = "agent", secrets = ["EDITOR_KEY"]}
model = {name = "any", api_key_env = "MODEL_KEY"}
"""
CONFIG = parse_config(SETTINGS.encode())


def workflow(kind, source=SOURCE, folder=""):
    text = workflow_files(CONFIG, folder, source)[f".github/workflows/{workflow_name(kind, folder)}"]
    return yaml.load(text, yaml.BaseLoader)


def secrets_in(part):
    return set(re.findall(r"secrets\.(\w+)", json.dumps(part)))


def test_every_variant_and_our_own_workflows_pass_the_linters(tmp_path):
    for program in ("actionlint", "shellcheck", "zizmor"):
        require(program)
    files = {
        **workflow_files(CONFIG, "", SOURCE),
        **workflow_files(CONFIG, 'agents/It\'s #1: "née" $HOME', None),
        **workflow_files(CONFIG, "server", SOURCE, enterprise_server=True),
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    paths = [*(tmp_path / name for name in files), *ROOT.glob(".github/workflows/*.yml")]
    for linter in (["actionlint"], ["zizmor", "--offline", "--strict-collection", "--persona=pedantic"]):
        done = subprocess.run([*linter, *paths], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr


def test_our_own_workflows_are_the_generated_ones():
    """To renew them: `UPDATE_WORKFLOWS=1 pytest tests/actions/test_workflows.py`."""
    files = workflow_files(parse_config((ROOT / "adapters/demo/ecdysis.toml").read_bytes()), "adapters/demo", None)
    for name, text in files.items():
        if os.environ.get("UPDATE_WORKFLOWS"):
            (ROOT / name).write_text(text)
        assert (ROOT / name).read_text() == text
    assert {ROOT / name for name in files} == set(ROOT.glob(".github/workflows/ecdysis-*"))


def test_harness_code_gets_a_read_only_token_and_only_its_own_secrets():
    jobs = workflow("job")["jobs"]
    given = {
        name: {step["name"]: secrets_in(step) for step in job["steps"] if secrets_in(step)}
        for name, job in jobs.items()
    }
    install = {"Install ecdysis-bot": {"ECDYSIS_SOURCE_TOKEN"}}
    assert given == {
        "eval": install | {"Run the eval": {"EVAL_KEY"}},
        "edit": install | {"Run the editor": {"EDITOR_KEY"}},
    }
    for job in jobs.values():
        assert job["permissions"] == {"contents": "read"} and not secrets_in(job | {"steps": []})
        assert "github.token" not in json.dumps(job)


@pytest.mark.parametrize("kind", ["train", "comment", "compare", "rollback", "job"])
def test_no_job_keeps_credentials_uses_a_cache_or_runs_without_end(kind):
    switched_off = {
        "checkout": "persist-credentials",
        "setup-uv": "enable-cache",
        "setup-node": "package-manager-cache",
    }
    assert workflow(kind)["permissions"] == {}
    for job in workflow(kind)["jobs"].values():
        assert int(job["timeout-minutes"]) <= 360
        for step in (step for step in job["steps"] if "uses" in step):
            action = re.fullmatch(r"[\w-]+/([\w-]+)@[0-9a-f]{40}", step["uses"])[1]
            assert action not in switched_off or step["with"][switched_off[action]] == "false"


def test_harnesses_share_no_file_and_no_waiting_place():
    folders = ["", "a", "A", "a/b", "a.b", "a-b", "a b", "é", "è", "x" * 200, "x" * 201]
    names = {name.lower() for folder in folders for name in workflow_files(CONFIG, folder, SOURCE)}
    groups = {workflow("train", folder=folder)["concurrency"]["group"] for folder in folders}
    assert (len(names), len(groups)) == (5 * len(folders), len(folders))
    assert workflow("job", folder="it's: #1")["env"]["HARNESS"] == "it's: #1"


@pytest.mark.parametrize(
    ("setting", "problem"),
    [
        (('"EVAL_KEY"', '"GITHUB_TOKEN"'), "GitHub's own credentials"),
        (('"EDITOR_KEY"', '"ECDYSIS_APP_PRIVATE_KEY"'), "GitHub's own credentials"),
        (('"MODEL_KEY"', '"sk-pasted-key"'), "name of a variable"),
    ],
)
def test_secrets_that_cannot_be_passed_are_refused(setting, problem):
    with pytest.raises(UsageError, match=problem) as raised:
        workflow_files(parse_config(SETTINGS.replace(*setting).encode()), "", SOURCE)
    assert "pasted" not in str(raised.value)


@pytest.mark.parametrize(
    ("value", "installs"),
    [(SOURCE, True), ("", False), ("ecdysis-bot", False), (SOURCE.replace(SHA, "main"), False), (f"{SOURCE} x", False)],
)
def test_a_source_from_the_repository_variable_must_be_pinned(value, installs):
    [script] = [step["run"] for step in workflow("train", None)["jobs"]["train"]["steps"] if "uv tool" in str(step)]
    command = ["bash", "-ec", f'uv() {{ echo "$@"; }}\n{script}']
    done = subprocess.run(command, env={**os.environ, "ECDYSIS_SOURCE": value}, capture_output=True, text=True)
    assert (done.returncode == 0) == installs
    assert (f"ecdysis-bot @ git+{SOURCE}" if installs else "Set the repository variable") in done.stdout


def test_the_token_of_a_private_source_signs_git_in_there_and_nowhere_else(forge, harness):
    forge.host(harness.path)
    forge.api("PATCH", "", {"private": True})
    [script] = [step["run"] for step in workflow("train")["jobs"]["train"]["steps"] if "uv tool" in str(step)]

    def reads(source, token):
        env = {**os.environ, "ECDYSIS_SOURCE": f"{source}@{SHA}", "SOURCE_TOKEN": token, "GIT_TERMINAL_PROMPT": "0"}
        command = ["bash", "-ec", f"uv() {{ git ls-remote {forge.git_url}; }}\n{script}"]
        return subprocess.run(command, env=env, capture_output=True).returncode == 0

    token = forge.gitea.tokens["writer"]
    assert reads(forge.git_url, token) and not reads(forge.git_url, "")
    assert not reads(f"{forge.gitea.url}/bot/other.git", token)


@pytest.mark.parametrize("kind", ["eval", "edit"])
@pytest.mark.parametrize("starts", [True, False])
def test_a_hosted_job_installs_bubblewrap_and_stops_if_it_cannot_start(kind, starts):
    steps = workflow("job")["jobs"][kind]["steps"]
    [step] = [step for step in steps if "bubblewrap" in step.get("name", "")]
    stand_ins = f'sudo() {{ echo "$@"; }}; bwrap() {{ {str(starts).lower()}; }}'
    done = subprocess.run(["bash", "-ec", f"{stand_ins}\n{step['run']}"], capture_output=True, text=True)
    assert (done.returncode == 0) == starts and "bubblewrap" in done.stdout and "userns=0" in done.stdout
    assert step["if"] == "runner.environment == 'github-hosted'" and steps.index(step) < len(steps) - 2


def test_next_steps_name_the_secrets_and_an_unknown_source():
    assert "MODEL_KEY, EVAL_KEY, EDITOR_KEY" in " ".join(next_steps(CONFIG, SOURCE))
    assert "ECDYSIS_SOURCE" not in " ".join(next_steps(CONFIG, SOURCE))
    assert "ECDYSIS_SOURCE" in next_steps(CONFIG, None)[-1]


@pytest.mark.parametrize(
    "url",
    [
        "https://example.invalid/team/ecdysis-bot.git",
        "git+https://someone:p@ss@example.invalid/team/ecdysis-bot.git",
        "git@example.invalid:team/ecdysis-bot.git",
        "ssh://git@example.invalid:2222/team/ecdysis-bot.git",
    ],
)
def test_a_given_source_becomes_https_without_credentials(url):
    assert find_source(f"{url}@{SHA}") == SOURCE


@pytest.mark.parametrize(
    "given", ["", "ecdysis-bot", "https://example.invalid/a@main", f"https://example.invalid/a?token=hush@{SHA}"]
)
def test_a_given_source_must_be_pinned(given):
    with pytest.raises(UsageError, match="full 40-digit commit") as raised:
        find_source(given)
    assert "hush" not in str(raised.value)


def installed_from(folder, origin):
    (folder / "direct_url.json").write_text(json.dumps(origin))
    return origin_of(PathDistribution(folder))


def test_the_source_of_an_installed_copy(tmp_path):
    assert origin_of(PathDistribution(tmp_path)) is None
    pinned = {"vcs_info": {"vcs": "git", "commit_id": SHA, "requested_revision": "main"}}
    assert installed_from(tmp_path, {"url": "https://hush@example.invalid/team/ecdysis-bot.git", **pinned}) == SOURCE
    assert installed_from(tmp_path, {"url": "file:///somewhere", **pinned}) is None
    assert installed_from(tmp_path, {"url": "https://example.invalid/a.whl", "archive_info": {}}) is None


def test_a_source_checkout_counts_once_its_commit_is_pushed(harness, tmp_path_factory):
    folder, origin = tmp_path_factory.mktemp("installed"), {"url": harness.path.as_uri(), "dir_info": {}}
    harness.git("remote", "add", "origin", "git@example.invalid:team/ecdysis-bot.git")
    assert installed_from(folder, origin) is None
    harness.git("update-ref", "refs/remotes/origin/main", "HEAD")
    assert installed_from(folder, origin) == SOURCE.replace(SHA, harness.git("rev-parse", "HEAD"))


@pytest.mark.parametrize("focus", ["", "--refunds $(echo run) * \"and\" 'more'\nof it"])
def test_the_focus_reaches_train_as_one_argument(focus, tmp_path):
    step = workflow("train")["jobs"]["train"]["steps"][-1]
    assert step["env"]["FOCUS"] == "${{ inputs.focus }}" and "${{" not in step["run"]
    (tmp_path / "ecdysis-bot").write_text("#!/bin/sh\nprintf '%s\\0' \"$@\"\n")
    (tmp_path / "ecdysis-bot").chmod(0o755)
    env = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "HARNESS": ".", "ROUNDS": "1", "FOCUS": focus}
    words = subprocess.check_output(["bash", "-ec", step["run"]], env=env, text=True).split("\0")[:-1]
    assert words == ["-C", ".", "train", "--github", "--rounds", "1", *(["--focus", focus] if focus else [])]
