"""How much of the context is filled, and servers that drop what does not fit."""

import pytest

from ecdysis_bot.config import ModelConfig
from ecdysis_bot.llm.context import context_tokens
from tests.llm.asking import TRACE, ask, messages
from tests.support.model_server import truncating


@pytest.mark.parametrize(
    ("settings", "usd", "tokens"),
    [
        ({"name": "gpt-6.2-sol"}, None, 200_000),
        ({"name": "gpt-6.2-sol"}, 1000, 200_000),
        ({"name": "gpt-6.2-sol"}, 20, 83_333),
        ({"name": "gpt-6.2-sol"}, 0.5, 16_000),
        ({"name": "gpt-6.2-sol", "context_tokens": 500_000}, 1, 500_000),
        ({"name": "gpt-5.3"}, None, 128_000),
        ({"name": "unknown"}, 20, 64_000),
        ({"name": "unknown", "price": {"input": 0, "output": 0}}, 20, 64_000),
    ],
)
def test_the_context_follows_the_window_and_the_budget(settings, usd, tokens):
    assert context_tokens(ModelConfig(**settings), usd) == tokens


@pytest.mark.parametrize("window", [4096, 16_384])
@pytest.mark.parametrize("after_the_brief", [(), ("Role.",)], ids=["cut", "dropped whole"])
def test_a_request_is_fitted_to_a_server_that_truncates(connect, model, window, after_the_brief):
    model.usage, model.fallback = truncating(window), lambda request: str(len(request.text) // 4)
    client = connect()

    def tokens_sent():
        return int(client.ask(lambda room: messages("System.", TRACE[:room], *after_the_brief)).text)

    assert window // 2 < tokens_sent() <= window
    model.requests.clear()
    assert tokens_sent() <= window and len(model.requests) == 1


@pytest.mark.parametrize("reported", [10, 1000])
def test_made_up_figures_shrink_nothing(connect, model, reported):
    model.usage = lambda _: {"prompt_tokens": reported}
    client = connect()
    ask(client, TRACE)
    ask(client, TRACE)
    assert (client.room, len(model.requests)) == (client.full_room, 3)


def test_text_that_takes_few_tokens_is_not_taken_for_truncated(connect, model):
    model.usage = lambda request: {"prompt_tokens": len(request.text.split())}
    ask(connect(), f"internationalization{' ' * 60}{'=' * 80}\n" * 900)
    assert len(model.requests) == 1
