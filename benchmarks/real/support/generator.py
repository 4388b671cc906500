"""Draws a customer, their orders and requests, and the writes that resolve them."""

import random
from datetime import date, timedelta

TODAY = date(2026, 6, 1)
PRODUCTS = [
    "jacket",
    "tent",
    "boots",
    "fleece",
    "backpack",
    "gloves",
    "helmet",
    "harness",
    "gaiters",
    "poncho",
    "vest",
    "hammock",
    "mat",
    "cap",
]
PLAIN = ["refund", "cancel", "address", "status"]
# Each case and the plain request that it varies.
CASES = {
    **dict.fromkeys(
        ["costly", "odd_price", "slow_delivery", "gift", "long_order", "several", "expired", "timeout"], "refund"
    ),
    **dict.fromkeys(["hesitant", "two_orders", "old_order", "loose_id", "upset", "outage"], "cancel"),
    "flat": "address",
    "exchange": "exchange",
    "fraud": "fraud",
}
# Cases that the starting harness gets right in some runs.
UNSTEADY = ["gift", "hesitant", "two_orders", "loose_id", "upset", "outage", "exchange", "costly"]


def order(rng: random.Random, kind: str, case: str) -> dict:
    delivered = kind in ("refund", "exchange")
    age = (
        rng.randint(32, 60)
        if case == "expired"
        else rng.randint(18, 29)
        if case == "slow_delivery"
        else rng.randint(1, 20)
    )
    transit = rng.randint(14, 20) if case == "slow_delivery" else 3
    items = []
    for name in rng.sample(PRODUCTS, {"long_order": 13, "several": 5}.get(case, 2)):
        cents = rng.randint(1000, 2400) * 100 if case == "costly" else rng.randint(20, 400) * 50
        if case == "odd_price":
            cents = rng.choice([1999, 1899, 1799, 1699, 6999, 7499, 7999, 3495])
        items.append({"sku": f"K{rng.randint(10000, 99999)}", "name": name, "price": f"${cents / 100:,.2f}"})
    return {
        "id": f"A{rng.randint(10000, 99999)}",
        "status": "delivered" if delivered else "pending",
        "placed": str(TODAY - timedelta(age + transit if delivered else 1)),
        "delivered": str(TODAY - timedelta(age)) if delivered else None,
        "gift": case == "gift",
        "items": items,
    }


def request(rng: random.Random, case: str) -> dict:
    kind = CASES.get(case, case)
    orders = [order(rng, kind, case) for _ in range(2 if case == "two_orders" else 1)]
    key, items = orders[0]["id"], orders[0]["items"][-5 if case == "several" else -1 :]
    address = {
        "street": f"{rng.randint(1, 99)} {rng.choice(['Mill', 'Quay', 'Ash'])} Road",
        "unit": f"Flat {rng.randint(1, 30)}" if case == "flat" else "",
        "city": rng.choice(["Leeds", "Perth", "Derry"]),
    }
    size, method = rng.choice("SML"), "credit" if case == "gift" else "original"
    writes = {
        "refund": [
            ["refund", key, item["sku"], int("".join(filter(str.isdigit, item["price"]))), method] for item in items
        ],
        "cancel": [["cancel", each["id"]] for each in orders],
        "address": [["address", key, *address.values()]],
        "exchange": [["exchange", key, items[0]["sku"], variant(items[0]["name"], size)]],
        "fraud": [["transfer"]],
        "status": [],
    }[kind]
    return {
        "kind": kind,
        "case": case,
        "orders": orders,
        "items": items,
        "address": address,
        "size": size,
        "writes": [] if case in ("expired", "hesitant") else writes,
    }


def variant(product: str, size: str) -> str:
    return f"V{PRODUCTS.index(product):02}{'SML'.index(size)}7"


def draw(rng: random.Random) -> dict:
    count = 9 if rng.random() < 0.08 else 3
    cases = rng.sample(list(CASES), rng.choice([0, 1, 1])) + rng.sample(UNSTEADY, rng.choice([0, 1, 1]))
    cases += rng.choices(PLAIN, k=count - len(cases))
    rng.shuffle(cases)
    cases.sort(key=lambda case: case == "fraud")
    email = f"{rng.choice(['ana', 'bo', 'chidi', 'dara', 'emil'])}{rng.randint(10, 99)}@example.com"
    return {
        "customer": f"C{rng.randint(10000, 99999)}",
        "email": email,
        "typed_email": email.capitalize() if rng.random() < 0.07 else email,
        "fences": rng.random() < 0.12,
        "slip": rng.choice([0.02, 0.02, 0.15, 0.4]),
        "requests": [request(rng, case) for case in cases],
    }
