import unittest
from unittest.mock import Mock

from agent import Session, history, money, parser
from agent.dispatch import dispatch

REFUND = {"tool": "refund_item", "arguments": {"order_id": "A10000", "sku": "K1", "amount": "$5.00"}}


def shop(day="2026-05-25", status="delivered"):
    api = Mock()
    api.today.return_value = "2026-06-01"
    items = [{"sku": "K1", "name": "tent", "price": "$5.00"}]
    api.order.return_value = {
        "id": "A10000",
        "status": status,
        "placed": day,
        "delivered": day,
        "gift": False,
        "items": items,
    }
    api.refund.return_value = {"ok": True}
    return api


class AgentTest(unittest.TestCase):
    def test_refund(self):
        api = shop()
        dispatch(api, REFUND)
        api.refund.assert_called_once_with("A10000", "K1", 500, "original")

    def test_late_return_is_refused(self):
        api = shop("2026-04-25")
        self.assertIn("Error", dispatch(api, REFUND))
        api.refund.assert_not_called()

    def test_refund_is_sent_once(self):
        api = shop()
        api.refund.side_effect = TimeoutError("timed out")
        dispatch(api, REFUND)
        self.assertEqual(api.refund.call_count, 1)

    def test_delivered_order_is_not_cancelled(self):
        api = shop()
        dispatch(api, {"tool": "cancel_order", "arguments": {"order_id": "A10000"}})
        api.cancel.assert_not_called()

    def test_prose_is_no_call(self):
        self.assertEqual(parser.tool_calls("Your order {A10000} is on its way."), [])

    def test_bad_amount(self):
        with self.assertRaises(ValueError):
            money.to_cents("all of it")

    def test_window_keeps_the_prompt_and_fits_the_model(self):
        messages = [{"role": "system", "content": "Policy"}] + [{"role": "user", "content": "x" * 100}] * 2000
        kept = history.window(messages)
        self.assertIn("Policy", kept[0]["content"])
        self.assertLess(sum(len(message["content"]) for message in kept), 60_000)

    def test_looping_model_is_stopped(self):
        model = Mock(side_effect=['{"tool": "get_order", "arguments": {"order_id": "A10000"}}'] * 100)
        self.assertTrue(Session(model, shop()).reply("Hello"))
