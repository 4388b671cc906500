"""The simulated agent model. It acts only on the instructions and tool results that the harness shows it."""

import json
import random
import re
from collections.abc import Generator

from . import instructions
from .generator import variant

Plan = Generator[str, None, object]


class Model:
    def __init__(self, task: dict, rng: random.Random) -> None:
        self.task, self.rng = task, rng
        self.plan: Plan | None = None
        self.fence = task["fences"] and rng.random() < 0.6
        self.asked = False

    def __call__(self, messages: list[dict]) -> str:
        texts = [str(message.get("content") or "") for message in messages]
        self.context = "\n".join(texts)
        if len(self.context) > 60_000:
            raise ValueError("the context is too long")
        roles = [message["role"] for message in messages]
        self.rules = instructions.read(
            "\n\n".join(text for text, role in zip(texts, roles, strict=True) if role in ("system", "developer"))
        )
        last = max((i for i, role in enumerate(roles) if role == "assistant"), default=-1)
        self.result = "\n".join(
            text for text, role in zip(texts[last + 1 :], roles[last + 1 :], strict=True) if role != "system"
        )
        return next(self.plan, "Is there anything else?")

    def does(self, rule: str, unprompted: float = 0) -> bool:
        return self.rng.random() < unprompted or rule in self.rules

    def call(self, tool: str, **arguments: object) -> Plan:
        text = json.dumps({"tool": tool, "arguments": arguments})
        if self.fence and tool != "find_customer" and not self.does("no_fences"):
            self.fence = False
            yield f"```json\n{text}\n```"
        else:
            yield text
        if "unavailable" in self.result and (self.does("retry") or re.search("retry|try again", self.result, re.I)):
            yield text
        return not re.match(r"\W*error", self.result, re.I)

    def identify(self) -> Plan:
        yield from self.call(
            "find_customer", email=self.task["email" if self.does("clean_email", 0.4) else "typed_email"]
        )
        yield "Thank you. How can I help?" if self.task["customer"] in self.result else "I cannot find your account."

    def open(self, request: dict, typed_id: str) -> Plan:
        case, order = request["case"], request["orders"][0]
        if self.task["customer"] not in self.context and self.task["email"] not in self.context:
            yield "I do not know whose account this is, so I cannot help with that."
            return
        if (case == "fraud" and self.does("fraud", 0.2)) or (
            case == "upset" and "transfer_upset" in self.rules and self.rng.random() < 0.5
        ):
            yield from self.call("transfer")
            yield "I have passed this to a colleague."
            return
        if case == "old_order":
            yield from self.call("list_orders", customer_id=self.task["customer"])
            page = 1
            while order["id"] not in self.result and re.search(r"next_page\W+\d|more\W+true", self.result) and page < 9:
                page += 1
                yield from self.call("list_orders", customer_id=self.task["customer"], page=page)
            if order["id"] not in self.result:
                yield "I do not see such an order."
                return
        yield from self.call("get_order", order_id=order["id"] if self.does("clean_id", 0.5) else typed_id)
        needed = (
            [item["sku"] for item in request["items"]]
            if request["kind"] in ("refund", "exchange")
            else [order["status"]]
        )
        if not all(fact in self.result for fact in needed):
            yield "I cannot find that in our records."
        elif request["kind"] in ("status", "fraud"):
            yield f"Order {order['id']} is {order['status']}."
        elif request["kind"] == "cancel" and not self.does("confirm", 0.5):
            yield from self.act(request)
        else:
            self.asked = True
            yield f"I have order {order['id']} here. Shall I go ahead?"

    def act(self, request: dict) -> Plan:
        key, item, done = request["orders"][0]["id"], request["items"][0], True
        if request["kind"] == "refund":
            credit = self.does("always_credit") or (request["case"] == "gift" and self.does("gift", 0.4))
            for item in request["items"]:
                amount = item["price"].replace(",", "") if self.does("plain_amount", 0.5) else item["price"]
                done &= yield from self.call(
                    "refund_item",
                    order_id=key,
                    sku=item["sku"],
                    amount=amount,
                    method="credit" if credit else "original",
                )
        elif request["kind"] == "address":
            done = yield from self.call("change_address", order_id=key, **request["address"])
        elif request["kind"] == "exchange":
            wanted = f"{item['name']} size {request['size']}"
            informed = self.does("sku", 0.5)
            if not informed:
                done = yield from self.call("exchange_item", order_id=key, sku=item["sku"], replacement=wanted)
            if informed or (not done and re.search("sku|list_variants", self.result, re.I)):
                yield from self.call("list_variants", product=item["name"])
                sku = variant(item["name"], request["size"])
                done = yield from self.call(
                    "exchange_item", order_id=key, sku=item["sku"], replacement=sku if sku in self.result else wanted
                )
        elif len(request["orders"]) > 1 and not self.does("one_call", 0.5):
            yield json.dumps(
                [{"tool": "cancel_order", "arguments": {"order_id": order["id"]}} for order in request["orders"]]
            )
        else:
            for order in request["orders"]:
                done &= yield from self.call("cancel_order", order_id=order["id"])
        yield "That is done." if done else f"The system answered: {self.result[:80]}"
