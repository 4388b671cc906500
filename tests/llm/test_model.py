"""The model client against servers with different behavior."""

from contextlib import ExitStack

import pytest
from pydantic import create_model

from ecdysis_bot.budget import Budget
from ecdysis_bot.common.errors import EcdysisError
from ecdysis_bot.config import BudgetConfig, ModelConfig
from ecdysis_bot.llm.chat import ChatMessage, Reply, Unusable
from ecdysis_bot.llm.model import Model
from ecdysis_bot.secrets import Secrets
from tests.support.model_server import failure

FORMAT = create_model("Answer", n=(int, ...))


@pytest.fixture
def budget():
    return Budget(BudgetConfig())


@pytest.fixture
def connect(model, budget):
    with ExitStack() as resources:
        yield lambda **settings: Model(
            ModelConfig(**{"name": "scripted", "base_url": model.url, **settings}),
            Secrets(["sk-live-0a1b2c3d4e5f"]),
            budget,
            resources,
        )


def ask(client, text="Hello.", format_=None, max_tokens=None):
    chat = lambda room: [ChatMessage(role="user", content=text[:room])]  # noqa: E731
    return client.ask(chat, format_, max_tokens).text


def test_passing_errors_are_retried(connect, model):
    model.script("agent", failure(429), failure(500), "Here.")
    assert ask(connect()) == "Here."


@pytest.mark.parametrize(
    "overflow",
    [
        failure(400, "the request exceeds the available context size", type="exceed_context_size_error", n_ctx=8192),
        failure(400, "This model's maximum context length is 8192 tokens.", code="context_length_exceeded"),
        failure(400, "prompt is too long"),
        failure(413),
    ],
)
def test_an_overflow_shrinks_the_request_for_good(connect, model, overflow):
    model.fallback = lambda request: overflow if len(request.text) > 24_000 else "It fits."
    client = connect()
    assert ask(client, "x" * 200_000) == "It fits."
    model.requests.clear()
    assert (ask(client, "y" * 200_000), len(model.requests)) == ("It fits.", 1)


def test_a_context_that_nothing_fits_is_an_error(connect, model):
    model.fallback = failure(413)
    with pytest.raises(EcdysisError, match="8,000 tokens"):
        ask(connect(), "x" * 200_000)


def test_a_server_without_schemas_or_the_newer_limit_gets_what_it_takes(connect, model):
    def old_server(request):
        if "response_format" in request.body:
            return failure(400, "This response_format type is unavailable now")
        return failure(400, "Unknown field max_completion_tokens") if "max_tokens" not in request.body else "Fine."

    model.fallback = old_server
    assert ask(connect(), format_=FORMAT, max_tokens=50) == "Fine."
    formats = [request.body.get("response_format", {}).get("type") for request in model.requests]
    assert formats == ["json_schema", "json_object", None, None]


def test_a_request_has_no_field_that_reasoning_models_refuse(connect, model, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "for-openai-only")
    monkeypatch.setenv("OTHER_KEY", "for-this-server")
    ask(connect(api_key_env="OTHER_KEY", extra_body={"reasoning_effort": "low"}))
    (request,) = model.requests
    assert request.body.keys() == {"model", "messages", "reasoning_effort"}
    assert request.headers["authorization"] == "Bearer for-this-server"


def test_secrets_go_neither_out_nor_in(connect, model):
    model.script("agent", "Is it sk-live-0a1b2c3d4e5f?")
    assert "sk-live" not in ask(connect(), "The key is sk-live-0a1b2c3d4e5f.") + model.requests[0].text


def test_a_known_model_is_priced_and_an_unknown_one_is_not_free(connect, budget):
    ask(connect(name="gpt-4.1"), "x" * 4000)
    assert budget.spent.model_usd > 0 and not budget.spent.unpriced_calls
    ask(connect())
    assert budget.spent.unpriced_calls == 1


def test_a_saved_turn_is_reused_only_for_the_same_inputs(connect, model, tmp_path):
    def remembered(text, **settings):
        client = connect(**settings)
        with client.remembering(tmp_path):
            return ask(client, text)

    model.script("agent", "One.", "Two.", "Three.")
    answers = [remembered("A"), remembered("A"), remembered("B"), remembered("A", name="another")]
    assert answers == ["One.", "One.", "Two.", "Three."]


@pytest.mark.parametrize(
    "content", ['{"n": 1}', '```json\n{"n": 1}\n```', '<think>{"n": 2}?</think>Here {it} is: {"n": 1}. Done.']
)
def test_json_is_found_in_what_surrounds_it(content):
    assert Reply(content=content).parsed(FORMAT).model_dump() == {"n": 1}


@pytest.mark.parametrize("content", ["", "No.", '{"n": ', '{"n": "many"}', '<think>{"n": 1}'])
def test_anything_else_is_unusable(content):
    with pytest.raises(Unusable):
        Reply(content=content).parsed(FORMAT)
