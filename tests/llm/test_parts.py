"""[model.diagnosis] and [model.editor]."""

import pytest

from ecdysis_bot.api.onboarding import doctor, init
from ecdysis_bot.common.errors import EcdysisError, UsageError
from ecdysis_bot.config import ModelConfig
from ecdysis_bot.report import wording
from ecdysis_bot.report.summary_json import as_json
from tests.actions.test_workflows import SOURCE
from tests.llm.asking import ask
from tests.support.model_server import ModelServer, append, failure

MAIN = {"name": "big", "base_url": "http://main/v1", "api_key_env": "MAIN_KEY", "extra_body": {"a": 1}, "timeout": 5}
OF_THE_MODEL = {"context_tokens": 9000, "small": True, "price": {"input": 1, "output": 2}}


@pytest.fixture
def other():
    server = ModelServer()
    yield server
    server.close()


@pytest.mark.parametrize(
    ("part", "expected"),
    [
        ({"timeout": 7, "base_url": "http://main/v1"}, MAIN | OF_THE_MODEL),
        ({"name": "cheap"}, MAIN),
        ({"base_url": "http://other/v1"}, {"name": "big", "api_key_env": None, "timeout": 5}),
        ({"name": "embedded"}, {"api_key_env": None, "timeout": 5}),
    ],
)
def test_a_part_inherits_what_holds_for_its_server_and_model(part, expected):
    config = ModelConfig(**MAIN, **OF_THE_MODEL, editor=part)
    assert config.for_part("editor").model_dump() == ModelConfig(**expected | part).model_dump()
    assert config.for_part("diagnosis") == config.for_part("review")


def test_another_server_gets_nothing_that_is_meant_for_the_main_one(connect, model, other, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "main-only-key")
    monkeypatch.setenv("OPENAI_ORG_ID", "main-only-org")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "Authorization: Bearer main-only-gate\nX-Gateway: main-only-too")
    other.fallback = failure(401)
    main = connect(extra_body={"user": "main-only"}, diagnosis={"base_url": other.url})
    ask(main)
    with pytest.raises(EcdysisError, match=r"\[model.diagnosis\].*api_key_env"):
        ask(main.for_part("diagnosis"))
    assert "main-only-too" in str(model.requests) and "main-only" not in str(other.requests)


def test_one_folder_remembers_every_part(connect, model, other, tmp_path):
    for _ in range(2):
        main = connect(editor={"base_url": other.url})
        parts = [main, main.for_part("diagnosis"), main.for_part("editor")]
        with main.remembering(tmp_path):
            for number, part in enumerate(parts):
                ask(part, str(number))
    assert (len(model.requests), len(other.requests)) == (2, 1)


def test_a_round_edits_with_the_editors_model_and_counts_it_apart(harness, model, other, monkeypatch):
    monkeypatch.setenv("SECOND", "k3y-0f-the-editor")
    editor = {"name": "coder", "base_url": other.url, "api_key_env": "SECOND", "price": {"input": 100, "output": 100}}
    harness.configure(model={"editor": editor})
    model.script("analyst", "The key is k3y-0f-the-editor.")
    other.fallback = append("Mind beta.")

    record = harness.round()

    assert record.status == "merged" and "k3y-0f" not in record.model_dump_json()
    assert not model.asked("editor") and other.requests[0].headers["authorization"] == "Bearer k3y-0f-the-editor"
    parts = as_json(harness.rounds()[-1])["usage"]["parts"]
    assert parts["editor"]["model_calls"] == len(other.requests)
    assert parts["editor"]["model_usd"] > parts["review"]["model_usd"] > 0
    assert sum(part["model_usd"] for part in parts.values()) == pytest.approx(record.usage.model_usd)
    assert "review $0.0" in wording.cost(record.usage) and "editor $0." in wording.cost(record.usage)


def test_a_parts_unknown_price_is_found_before_any_rollout(harness):
    harness.configure(model={"diagnosis": {"name": "unlisted"}}, budget={"usd": 5})
    with pytest.raises(UsageError, match=r"unlisted.*\[model.diagnosis\]"):
        harness.round()
    assert harness.rounds() == []


def test_doctor_asks_each_model(harness, other):
    harness.configure(model={"diagnosis": {"name": "cheap"}, "editor": {"base_url": other.url}})
    other.fallback = failure(401)
    findings = [finding for finding in doctor(harness.folder) if finding.topic == "model"]
    assert [finding.status for finding in findings] == ["pass", "pass", "fail"]
    assert "cheap" in findings[1].text and "[model.editor]" in findings[2].text


def test_a_parts_key_reaches_the_train_workflow_only(harness, other):
    harness.configure(model={"editor": {"base_url": other.url, "api_key_env": "SECOND"}})
    init(harness.folder, github=True, source=SOURCE)
    train, job = (harness.read(f".github/workflows/ecdysis-{kind}.yml") for kind in ("train", "job"))
    assert "secrets.SECOND" in train and "SECOND" not in job
