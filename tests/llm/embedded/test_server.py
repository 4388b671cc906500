"""The HTTP side, with a scripted model behind it."""

import threading
from collections.abc import Iterator

import openai
import pytest

from ecdysis_bot.llm.embedded.chat_format import ChatRequest, Completion, Refusal
from ecdysis_bot.llm.embedded.server import ChatServer

HELLO = [{"role": "user", "content": "Hello"}]


@pytest.fixture
def seen() -> list[ChatRequest]:
    return []


@pytest.fixture
def client(seen: list[ChatRequest]) -> Iterator[openai.OpenAI]:
    def complete(request: ChatRequest) -> Completion:
        seen.append(request)
        if request.messages[0].content == "too long":
            raise Refusal("No room.", kind="exceed_context_size_error", n_prompt_tokens=9000, n_ctx=8192)
        if request.messages[0].content == "break":
            raise RuntimeError("llama_decode returned -1")
        return Completion(text="Hi", finish_reason="length", prompt_tokens=7, cached_tokens=4, completion_tokens=2)

    with ChatServer(complete) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield openai.OpenAI(base_url=server.base_url, api_key="none", max_retries=0)
        server.shutdown()


def test_the_openai_client_reads_the_answer(client):
    reply = client.chat.completions.create(model="embedded", messages=HELLO)
    assert (reply.choices[0].message.content, reply.choices[0].finish_reason) == ("Hi", "length")
    assert (reply.usage.total_tokens, reply.usage.prompt_tokens_details.cached_tokens) == (9, 4)


def test_options_reach_the_model(client, seen):
    schema = {"type": "object", "properties": {"b": {"type": "string"}, "a": {"type": "string"}}}
    client.chat.completions.create(
        model="embedded",
        messages=[{"role": "developer", "content": [{"type": "text", "text": "Be brief"}]}],
        stop="END",
        response_format={"type": "json_schema", "json_schema": {"name": "answer", "strict": True, "schema": schema}},
    )
    [request] = seen
    assert request.messages[0].for_template() == {"role": "system", "content": "Be brief"}
    assert request.stop_texts == ["END"]
    assert list(request.answer_schema["properties"]) == ["b", "a"]


def test_overflow_carries_both_sizes(client):
    with pytest.raises(openai.BadRequestError) as caught:
        client.chat.completions.create(model="embedded", messages=[{"role": "user", "content": "too long"}])
    assert caught.value.type == "exceed_context_size_error"
    assert (caught.value.body["n_prompt_tokens"], caught.value.body["n_ctx"]) == (9000, 8192)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("stream", True),
        ("n", 2),
        ("tools", [{"type": "function", "function": {"name": "look"}}]),
        ("max_tokens", 0),
        ("messages", []),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(client, seen, name, value):
    with pytest.raises(openai.BadRequestError, match=f"request. {name}"):
        client.chat.completions.create(**{"model": "embedded", "messages": HELLO, name: value})
    assert not seen


def test_other_endpoints_are_not_found(client):
    with pytest.raises(openai.NotFoundError):
        client.embeddings.create(model="embedded", input="Hello")


def test_it_serves_on_after_a_model_failure(client):
    with pytest.raises(openai.InternalServerError, match="llama_decode"):
        client.chat.completions.create(model="embedded", messages=[{"role": "user", "content": "break"}])
    assert client.chat.completions.create(model="embedded", messages=HELLO).choices[0].message.content == "Hi"
