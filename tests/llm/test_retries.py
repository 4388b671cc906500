"""Which failures are waited for, and for how long."""

import pytest

from ecdysis_bot.common.errors import EcdysisError, Outage
from ecdysis_bot.llm.retries import ATTEMPTS
from tests.conftest import NOBODY_LISTENS
from tests.llm.asking import TRACE, ask
from tests.support.model_server import ModelServer, Raw, failure

RATE_LIMIT = {"message": "Tokens per minute limit exceeded - too many tokens processed."}


@pytest.mark.parametrize("headers", [{}, {"retry-after": "1"}, {"retry-after": "soon"}])
def test_two_minutes_of_rate_limiting_are_waited_out_and_shrink_nothing(connect, model, waits, headers):
    model.fallback = lambda _: Raw(429, RATE_LIMIT, headers) if sum(waits) < 120 else "Here."
    client = connect()
    assert (ask(client, TRACE), client.room) == ("Here.", client.full_room)


def test_the_servers_wait_is_kept_unless_it_is_hours(connect, model, waits):
    model.script("agent", Raw(429, RATE_LIMIT, {"retry-after": "90"}), Raw(429, RATE_LIMIT, {"retry-after": "7200"}))
    with pytest.raises(Outage, match="later"):
        ask(connect())
    assert len(waits) == 1 and waits[0] >= 90


@pytest.mark.parametrize(
    "fault",
    [
        failure(429),
        failure(500),
        failure(402, "Too much is in flight."),
        Raw(200, {"error": {"code": 502, "message": "Provider returned error"}}),
        Raw(200, {"error": "overloaded"}),
        Raw(200, {"choices": [{"message": {"content": "Ha"}, "finish_reason": "error", "error": {"code": 429}}]}),
    ],
)
def test_passing_errors_are_retried(connect, model, fault):
    model.script("agent", fault, fault, "Here.")
    assert ask(connect()) == "Here."


def test_a_lasting_outage_ends_in_the_servers_words(connect, model):
    model.fallback = Raw(200, {"error": "overloaded"})
    with pytest.raises(Outage, match="overloaded"):
        ask(connect())
    assert len(model.requests) == ATTEMPTS


@pytest.mark.parametrize("fault", [failure(400), failure(401), Raw(200, {"error": {"code": 403, "message": "No."}})])
def test_a_refusal_is_not_retried(connect, model, fault):
    model.fallback = fault
    with pytest.raises(EcdysisError):
        ask(connect())
    assert len(model.requests) == 1


def test_a_server_that_went_away_is_waited_for_but_a_wrong_address_is_not(connect, waits):
    with pytest.raises(Outage, match="base_url"):
        ask(connect(base_url=NOBODY_LISTENS))
    assert not waits

    server = ModelServer()
    ask(client := connect(base_url=server.url))
    server.close()
    with pytest.raises(Outage, match="Cannot reach"):
        ask(client)
    assert sum(waits) > 120
