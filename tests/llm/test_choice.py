"""The default model, and names that are retired."""

import pytest

from ecdysis_bot.api.onboarding import doctor
from ecdysis_bot.common.errors import EcdysisError, UsageError
from ecdysis_bot.llm.servers import default_model
from tests.llm.asking import ask
from tests.support.model_server import failure


@pytest.mark.parametrize(
    ("offered", "chosen"),
    [
        (["gpt-4.1-mini", "gpt-6-sol", "gpt-6.1-sol", "gpt-6.2-sol", "gpt-99-sol", "gpt-6.3-astra"], "gpt-6.1-sol"),
        (["claude-haiku-4-5", "claude-sonnet-4-20250514", "claude-sonnet-5-5", "claude-sonnet-5"], "claude-sonnet-5-5"),
        (["models/gemini-2.5-pro", "models/gemini-3.1-pro-preview", "models/veo-3"], "models/gemini-3.1-pro-preview"),
        (["meta/llama", "openai/gpt-6-sol", "openai/gpt-6-sol:batch"], "openai/gpt-6-sol"),
        (["the-only-one"], "the-only-one"),
    ],
)
def test_the_default_is_a_capable_model_that_is_priced_and_stays(model, monkeypatch, offered, chosen):
    model.models, model.shutdown_dates = offered, {"gpt-6.2-sol": "2030-01-01"}
    monkeypatch.setenv("OPENAI_BASE_URL", model.url)
    assert default_model(None) == chosen


def test_among_unknown_models_the_user_chooses(model):
    model.models = ["one", "two"]
    with pytest.raises(UsageError, match=r"one, two.*--model"):
        default_model(model.url)


@pytest.mark.parametrize("status", [400, 404])
def test_a_retired_name_is_answered_with_what_to_set(connect, model, status):
    model.models = ["gpt-6-luna", "gpt-6.2-sol"]
    model.fallback = failure(status, "The model `gpt-4.1-mini` has been deprecated.")
    with pytest.raises(EcdysisError, match=r'set `name = "gpt-6.2-sol"` in \[model.editor\]'):
        ask(connect(editor={"name": "gpt-4.1-mini"}).for_part("editor"))


def test_doctor_warns_before_a_shutdown(harness, model):
    model.models, model.shutdown_dates = ["scripted", "gpt-6.2-sol"], {"scripted": "2030-01-14"}
    (warning,) = (f.text for f in doctor(harness.folder) if (f.topic, f.status) == ("model", "warn"))
    assert "2030-01-14" in warning and 'name = "gpt-6.2-sol"' in warning
