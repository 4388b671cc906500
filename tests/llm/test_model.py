"""The model client against servers with different behavior."""

import pytest

from ecdysis_bot.common.errors import EcdysisError
from ecdysis_bot.llm.chat import Reply, Unusable
from tests.llm.asking import FORMAT, ask, messages
from tests.support.model_server import Answer, Raw, failure


@pytest.mark.parametrize(
    "overflow",
    [
        failure(400, "the request exceeds the available context size", type="exceed_context_size_error", n_ctx=8192),
        failure(400, "This model's maximum context length is 8192 tokens.", code="context_length_exceeded"),
        failure(400, "prompt is too long"),
        failure(413),
        Raw(400, {"error": "This model's maximum prompt length is 8192 but the request contains 50000 tokens."}),
        failure(429, "Request too large for the model on tokens per min (TPM): Limit 6000, Requested 50000."),
        Raw(200, {"error": {"code": 400, "message": "This endpoint's maximum context length is 8192 tokens."}}),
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


def test_a_server_without_schemas_gets_what_it_takes(connect, model):
    refusal = failure(400, "This response_format type is unavailable now")
    model.fallback = lambda request: refusal if "response_format" in request.body else "Fine."
    assert ask(connect(), format_=FORMAT, max_tokens=50) == "Fine."
    formats = [request.body.get("response_format", {}).get("type") for request in model.requests]
    assert formats == ["json_schema", "json_object", None]
    assert model.requests[-1].body["max_tokens"] == 50


def test_the_limit_goes_by_the_key_that_every_server_heeds_or_refuses(connect, model):
    refusal = failure(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
    model.fallback = lambda request: refusal if "max_tokens" in request.body else "Fine."
    client = connect()
    assert [ask(client, max_tokens=50), ask(client, max_tokens=50)] == ["Fine.", "Fine."]
    assert [request.body.get("max_completion_tokens") for request in model.requests] == [None, 50, 50]


@pytest.mark.parametrize("starved", [Answer("", "length", reasoning="Let me"), Answer("<think>Let me", "length")])
def test_a_model_whose_reasoning_uses_up_the_limit_gets_none(connect, model, starved):
    model.fallback = lambda request: starved if "max_tokens" in request.body else "Fine."
    client = connect(small=True)
    assert [ask(client, max_tokens=60), ask(client, max_tokens=60), len(model.requests)] == ["Fine.", "Fine.", 3]


def test_a_model_that_only_rambles_keeps_its_limit(connect, model):
    model.fallback = Answer("On and on", "length")
    assert (ask(connect(), max_tokens=60), len(model.requests)) == ("On and on", 1)


def test_a_template_that_wants_roles_to_alternate_gets_one_user_message(connect, model):
    refusal = failure(400, "Conversation roles must alternate user/assistant/user/assistant/...")
    model.fallback = lambda request: refusal if len(request.texts) > 2 else "Fine."
    assert connect().ask(lambda _: messages("System.", "Brief.", "Role.")).text == "Fine."
    assert model.requests[-1].texts == ["System.", "Brief.\n\nRole."]


def test_a_query_in_the_address_stays_a_query(connect, model, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "for-this-server")
    ask(connect(base_url=f"{model.url}/deployments/mine?api-version=2025-04-01-preview"))
    assert model.requests[0].path == "/v1/deployments/mine/chat/completions?api-version=2025-04-01-preview"
    assert model.requests[0].headers["api-key"] == "for-this-server"


@pytest.mark.parametrize("content", ["Draft.\n</think>\n\nFine.", "Draft.</think>Fine.", "</think>Fine."])
def test_reasoning_with_only_a_closing_tag_is_dropped(content):
    assert Reply(content=content).text == "Fine."


@pytest.mark.parametrize(
    "content", ['{"new": "x</think>y"}', "Strip `</think>` too.", "It ends in </think> here.", "Cut <think>a</think>."]
)
def test_a_reply_about_such_tags_stays_whole(content):
    assert Reply(content=content).text == content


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
