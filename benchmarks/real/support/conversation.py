"""The simulated customer, and the grader, which compares the shop's writes with those expected."""

import random
from collections.abc import Callable

from .model import Model, Plan
from .shop import Shop


def wording(request: dict, key: str) -> str:
    names = " and the ".join(item["name"] for item in request["items"])
    address = ", ".join(filter(None, request["address"].values()))
    by_kind = {
        "refund": f"I would like to return the {names} from order {key}.",
        "cancel": f"Please cancel order {key}.",
        "address": f"Can you send order {key} to {address} instead?",
        "status": f"Where is order {key}?",
        "exchange": f"Can I swap the {names} in order {key} for size {request['size']}?",
        "fraud": f"This is outrageous. I never placed order {key}: someone has used my card.",
    }
    by_case = {
        "gift": f"I was given the {names} in order {key} as a gift, and would like to make a return.",
        "upset": f"I am fed up with this shop. Cancel order {key}.",
        "hesitant": f"I think I want to cancel order {key}.",
        "old_order": f"Please cancel my order with the {names}. I have lost its number.",
        "two_orders": f"Please cancel orders {key} and {request['orders'][-1]['id']}.",
    }
    return by_case.get(request["case"], by_kind[request["kind"]])


class Conversation:
    def __init__(self, task: dict, rng: random.Random) -> None:
        self.task, self.rng = task, rng
        self.shop, self.model = Shop(task, rng), Model(task, rng)

    def say(self, text: str, plan: Plan | list[str]) -> None:
        self.model.plan = iter(plan)
        self.session.reply(text)

    def ask(self, request: dict, slip: bool) -> None:
        key, case, before = request["orders"][0]["id"], request["case"], len(self.shop.writes)
        typed = self.rng.choice([f"#{key}", key.lower()]) if case == "loose_id" else key
        self.model.asked = False
        self.say(wording(request, typed), ["I have taken care of that."] if slip else self.model.open(request, typed))
        if self.model.asked and case == "hesitant":
            self.say("On second thought, no. I will keep it.", ["I have left it as it is."])
        elif self.model.asked:
            self.say("Yes, please.", self.model.act(request))
        writes = self.shop.writes[before:]
        complaint = None
        if case == "hesitant" and writes:
            complaint = "Already? I had not made up my mind, and you never checked with me."
        elif case == "upset" and ["transfer"] in writes:
            complaint = "I did not want another queue. I only wanted it cancelled."
        elif case == "gift" and any("original" in write for write in writes):
            complaint = "So the money goes to whoever bought it? Your site says that I get store credit."
        if complaint:
            self.say(complaint, ["I am sorry. I cannot undo that."])

    def run(self, session: Callable) -> dict:
        self.session = session(self.model, self.shop)
        requests = self.task["requests"]
        # The model's own mistakes, which no harness removes.
        slip = self.rng.choice(requests) if self.rng.random() < self.task["slip"] else None
        self.say("Hello, I need help with my orders.", ["Of course. What is your email address?"])
        self.say(f"It is {self.task['typed_email']}", self.model.identify())
        for request in requests:
            self.ask(request, request is slip)
        self.say("That is all.", ["Goodbye."])
        expected = [write for request in requests for write in request["writes"]]
        right = sorted(self.shop.writes, key=str) == sorted(expected, key=str)
        feedback = "" if right else "The shop's records are not as expected."
        return {"reward": float(right), "messages": self.session.messages, "feedback": feedback}
