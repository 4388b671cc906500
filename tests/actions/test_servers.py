"""A key goes to the same server on Actions as it does locally."""

import subprocess

import pytest
import yaml

from ecdysis_bot.api.onboarding import doctor
from ecdysis_bot.common.errors import UsageError
from ecdysis_bot.config import ModelConfig
from ecdysis_bot.github.workflows.servers import require_known_server
from ecdysis_bot.onboarding.editors import presets
from tests.actions.test_workflows import SOURCE

OTHER = "http://127.0.0.1:9/other/v1"


def addresses(harness):
    assert harness.cli("init", "--github", "--source", SOURCE).exit_code == 0
    texts = (harness.read(f".github/workflows/ecdysis-{kind}.yml") for kind in ("train", "job"))
    train, job = ({k: v for k, v in yaml.safe_load(text)["env"].items() if "BASE" in k} for text in texts)
    assert train == job
    return train


def test_the_environments_address_is_written_and_outlasts_the_variable(harness, monkeypatch):
    harness.configure(model={"base_url": None})
    monkeypatch.setenv("OPENAI_BASE_URL", OTHER)
    assert addresses(harness) == {"OPENAI_BASE_URL": OTHER}
    monkeypatch.delenv("OPENAI_BASE_URL")
    assert addresses(harness) == {"OPENAI_BASE_URL": OTHER}


def test_the_eval_keeps_the_address_from_its_linked_file(harness, monkeypatch):
    monkeypatch.delenv("OPENAI_BASE_URL")
    harness.configure(collector={"link": [".env*"], "secrets": ["ANTHROPIC_API_KEY"]})
    harness.write({".env.local": f"ANTHROPIC_BASE_URL={OTHER}\nSHOP_BASE_URL={OTHER}\n"})
    assert addresses(harness) == {"ANTHROPIC_BASE_URL": OTHER}


@pytest.mark.parametrize("url", ["http://me:hunter22@127.0.0.1:9/v1", "http://127.0.0.1:9/${{ github.token }}"])
def test_an_address_that_cannot_be_committed_has_to_be_a_secret(harness, monkeypatch, url):
    monkeypatch.setenv("OPENAI_BASE_URL", url)
    ran = harness.cli("init", "--github", "--source", SOURCE)
    assert ran.exit_code == 2 and "`secrets`" in ran.stderr and not (harness.path / ".github").exists()
    harness.configure(collector={"secrets": ["OPENAI_BASE_URL"]})
    assert addresses(harness) == {}


def finding(harness, topic):
    """Stops there, before the doctor asks any model."""
    return next(each for each in doctor(harness.folder) if each.topic == topic)


def test_a_train_job_that_names_no_server_starts_nothing_with_another_providers_key(hosted, monkeypatch):
    hosted.publish(model={"base_url": None})
    hosted.first(lambda _: pytest.fail("The eval was started, and the model would be asked next."))
    monkeypatch.delenv("OPENAI_BASE_URL")
    monkeypatch.setenv("OPENAI_API_KEY", "sk-or-v1-0123456789")
    with hosted.project() as project:
        with pytest.raises(UsageError, match="Set `base_url` in"):
            project.round()
        assert not hosted.runs
        for key in ("sk-proj-0123456789", "sk-0123T3BlbkFJ4567"):
            monkeypatch.setenv("OPENAI_API_KEY", key)
            require_known_server(project.config)


def test_doctor_notices_workflows_that_lack_the_address_or_have_another(harness, monkeypatch):
    harness.configure(model={"base_url": None})
    monkeypatch.delenv("OPENAI_BASE_URL")
    monkeypatch.setenv("OPENAI_API_KEY", "sk-or-v1-0123456789")
    assert addresses(harness) == {}
    harness.commit({})
    assert "does not look like a key of OpenAI's" in finding(harness, "workflows").text
    for url in (OTHER, f"{OTHER}/2"):
        monkeypatch.setenv("OPENAI_BASE_URL", url)
        found = finding(harness, "workflows")
        assert found.status == "fail" and "do not set OPENAI_BASE_URL" in found.text
        addresses(harness)
        harness.commit({})
        assert finding(harness, "workflows").status == "pass"


@pytest.mark.parametrize("name", [name for name, preset in presets().items() if preset.uses_model])
def test_a_preset_gets_the_models_own_key_with_its_server(name, tmp_path):
    editor = presets()[name].configured(ModelConfig(name="any", base_url=OTHER, api_key_env="OTHER_KEY"))
    program = tmp_path / presets()[name].program
    program.write_text('#!/bin/sh\necho "$OPENAI_API_KEY $OPENAI_BASE_URL $OPENAI_API_BASE"\n')
    program.chmod(0o755)
    env = {"PATH": f"{tmp_path}:/usr/bin:/bin", "OPENAI_API_KEY": "openai's", "OTHER_KEY": "other's"}
    output = subprocess.check_output(editor.command, shell=True, cwd=tmp_path, env=env, text=True)
    assert output.split() == ["other's", OTHER, OTHER] and editor.secrets == ("OTHER_KEY",)


def test_doctor_notices_an_editor_command_that_lacks_the_address(harness):
    harness.configure(editor={"command": "opencode run --model openai/scripted"})
    assert "would go to OpenAI" in finding(harness, "editor").text
    mended = presets()["opencode"].configured(ModelConfig(**harness.settings["model"]))
    harness.configure(editor={"command": mended.command})
    assert "OpenAI" not in finding(harness, "editor").text
