"""The shop's API, as the harness's README describes it. It logs writes for the grader."""

import copy
import random

from .generator import TODAY, variant


class Shop:
    def __init__(self, task: dict, rng: random.Random) -> None:
        self._task = task
        self._orders = {order["id"]: order for request in task["requests"] for order in request["orders"]}
        self._cases = {order["id"]: request["case"] for request in task["requests"] for order in request["orders"]}
        self._down = {key for key, case in self._cases.items() if case == "outage" and rng.random() < 0.5}
        self._slow = {key for key, case in self._cases.items() if case == "timeout"}
        self.writes: list[list] = []

    def today(self) -> str:
        return str(TODAY)

    def customer(self, email: str) -> dict:
        if email != self._task["email"]:
            raise LookupError("no such customer")
        return {"id": self._task["customer"], "email": email}

    def orders(self, customer_id: str, page: int = 1) -> dict:
        if customer_id != self._task["customer"]:
            raise LookupError("no such customer")
        keys = sorted(self._orders, key=lambda key: self._cases[key] == "old_order")
        rows = [{"id": key, "item": self._orders[key]["items"][-1]["name"]} for key in keys]
        return {"orders": rows[2 * page - 2 : 2 * page], "next_page": page + 1 if 2 * page < len(rows) else None}

    def order(self, order_id: str) -> dict:
        if order_id in self._down:
            self._down.remove(order_id)
            raise ConnectionError("service unavailable")
        if order_id not in self._orders:
            raise LookupError("no such order")
        return copy.deepcopy(self._orders[order_id])

    def variants(self, product: str) -> list[dict]:
        return [{"sku": variant(product, size), "size": size} for size in "SML"]

    def refund(self, order_id: str, sku: str, cents: int, method: str) -> dict:
        self._write("refund", order_id, sku, cents, method)
        if order_id in self._slow:
            self._slow.remove(order_id)
            raise TimeoutError("timed out")
        return {"refunded_cents": cents, "method": method}

    def exchange(self, order_id: str, sku: str, new_sku: str) -> dict:
        if not (new_sku.startswith("V") and new_sku[1:].isdigit()):
            raise LookupError("no such variant")
        return self._write("exchange", order_id, sku, new_sku)

    def cancel(self, order_id: str) -> dict:
        return self._write("cancel", order_id)

    def set_address(self, order_id: str, address: dict) -> dict:
        self._write("address", order_id, *(address.get(field) or "" for field in ("street", "unit", "city")))
        return {"address": address}

    def transfer(self) -> dict:
        self.writes.append(["transfer"])
        return {"ok": True}

    def _write(self, action: str, order_id: str, *details: object) -> dict:
        if order_id not in self._orders:
            raise LookupError("no such order")
        self.writes.append([action, order_id, *details])
        return {"ok": True, "order": order_id}
