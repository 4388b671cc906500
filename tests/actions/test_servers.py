"""A key goes to the same server on Actions as it does locally."""

import pytest
import yaml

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
