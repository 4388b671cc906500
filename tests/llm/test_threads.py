"""One model, asked from several threads at once."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from ecdysis_bot.common.errors import BudgetSpent
from ecdysis_bot.config import BudgetConfig
from tests.llm.asking import FORMAT, TRACE, ask
from tests.support.model_server import failure

THREADS = 4


def together(call):
    with ThreadPoolExecutor(THREADS) as pool:
        return [pool.submit(call) for _ in range(THREADS)]


def refusing_together(refusal, refused):
    """Every thread is in the server before the first is refused."""
    barrier = threading.Barrier(THREADS, timeout=60)

    def reply(request):
        if not refused(request):
            return "Fine."
        barrier.wait()
        return refusal

    return reply


def test_a_refusal_that_all_meet_steps_down_once(connect, model, budget):
    refusal = failure(400, "json_schema is not supported")
    model.fallback = refusing_together(refusal, lambda request: "json_schema" in request.body["response_format"])
    client = connect()
    assert {future.result() for future in together(lambda: ask(client, format_=FORMAT))} == {"Fine."}
    assert budget.spent.model_calls == budget.spent.parts["review"].model_calls == THREADS


def test_an_overflow_that_all_meet_shrinks_once(connect, model):
    client = connect()
    model.fallback = refusing_together(failure(413), lambda request: len(request.text) == client.full_room)
    assert {future.result() for future in together(lambda: ask(client, TRACE))} == {"Fine."}
    assert client.room == client.full_room * 2 // 3


def test_threads_pass_the_dollar_budget_by_one_call_at_most(connect, budget):
    budget.limits = BudgetConfig(usd=1.5)
    client = connect(price={"input": 1000, "output": 0})
    errors = [future.exception() for future in together(lambda: ask(client, TRACE[:4000]))]
    assert budget.spent.usd == pytest.approx(2)
    assert sum(isinstance(error, BudgetSpent) for error in errors) == THREADS - 2
