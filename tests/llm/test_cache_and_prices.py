"""The prompt cache, and what each kind of token costs."""

import pytest

from tests.llm.asking import FORMAT, TRACE, ask, messages
from tests.support.model_server import BreakpointCache, failure

BRIEF = TRACE[:40_000]


def cached_by(client, budget, *texts):
    before = budget.spent
    client.ask(lambda _: messages("System.", BRIEF, *texts))
    return (budget.spent - before).cached_tokens


@pytest.mark.parametrize("name", ["gpt-6.2-sol", "anthropic/claude-sonnet-5.5"])
def test_the_brief_and_a_loops_turns_are_read_from_the_cache(connect, model, budget, name):
    model.usage = BreakpointCache()
    client = connect(name=name)
    assert cached_by(client, budget, "First role.") == 0
    assert cached_by(client, budget, "Second role.") == len(f"System.\n{BRIEF}") // 4

    turns = ["Second role."]
    for step in range(6):
        turns += [f"Read file {step}.", TRACE[:4000]]
        assert cached_by(client, budget, *turns) == len(model.requests[-2].text) // 4
    assert max(len(request.breakpoints) for request in model.requests) == 4
    assert len({request.body["prompt_cache_key"] for request in model.requests}) == 1


def test_an_unknown_name_gets_breakpoints_once_the_server_reports_a_write(connect, model, budget):
    model.usage = BreakpointCache()
    client = connect(name="my-deployment")
    assert [cached_by(client, budget, role) > 0 for role in "abc"] == [False, False, True]


def test_a_request_that_is_made_once_pays_for_no_write(connect, model, budget):
    model.usage = BreakpointCache()
    connect(name="gpt-6.2-sol").ask(lambda _: messages("System.", BRIEF))
    assert budget.spent.input_tokens and not budget.spent.cache_write_tokens


def test_questions_for_json_share_the_brief_and_write_nothing_else(connect, model, budget):
    model.usage = BreakpointCache()
    client = connect(name="gpt-6.2-sol")
    client.ask(lambda _: messages("System.", BRIEF, f"One run. {BRIEF}"), FORMAT)
    client.ask(lambda _: messages("System.", BRIEF, f"Another. {BRIEF}"), FORMAT)
    assert budget.spent.cached_tokens == budget.spent.cache_write_tokens == len(f"System.\n{BRIEF}") // 4


def test_a_server_that_refuses_breakpoints_is_asked_without(connect, model, budget):
    refusal = failure(400, "messages.0.content: Input should be a valid string")
    model.fallback = lambda request: refusal if request.breakpoints else "Fine."
    client = connect(name="gpt-6.2-sol")
    cached_by(client, budget, "a")
    cached_by(client, budget, "b")
    assert [request.body.keys() == {"model", "messages"} for request in model.requests] == [False, True, True]


@pytest.mark.parametrize(
    "settings",
    [{"name": "gpt-6.2-sol"}, {"price": {"input": 2, "output": 10, "cache_read": 0.1, "cache_write": 2.5}}],
    ids=["listed", "given"],
)
def test_every_kind_of_token_is_priced(connect, model, budget, settings):
    details = {"cached_tokens": 6000, "cache_write_tokens": 3000}
    usage = {"prompt_tokens": 10_000, "completion_tokens": 100, "total_tokens": 12_000}
    model.usage = lambda _: usage | {"prompt_tokens_details": details}
    ask(connect(**settings))
    assert budget.spent.output_tokens == 2000
    assert budget.spent.model_usd == pytest.approx((1000 * 2 + 6000 * 0.1 + 3000 * 2.5 + 2000 * 10) / 1e6)


def test_a_call_without_usage_figures_is_not_free(connect, model, budget):
    model.usage = lambda _: {}
    ask(connect(price={"input": 1, "output": 0}), BRIEF)
    assert budget.spent.model_usd > 0.01
