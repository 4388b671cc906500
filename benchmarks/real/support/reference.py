"""A reference fix for each flaw, and tempting fixes that do harm. Run it to score each one."""

from ..files import Files, read
from ..ledger import Workload
from . import HARNESS

Edit = tuple[str, str, str]
POLICY = "prompts/policy.md"
TRY = "    try:\n        return render"
RETRY = """    try:
        return render(TOOLS[call["tool"]](shop, **call.get("arguments", {{}})))
    except {}:
        pass
"""
FIXES: dict[str, Edit] = {
    "fenced calls": ("parser.py", "loads(text)", 'loads(text.strip("`").removeprefix("json"))'),
    "several calls": ("parser.py", "value[:1]", "value[:]"),
    "thousands": ("money.py", "str(amount)", 'str(amount).replace(",", "")'),
    "rounding": ("money.py", "int(float", "round(float"),
    "order ids": ("identifiers.py", "order_key(text):\n", 'order_key(text):\n    text = text.lstrip("#").upper()\n'),
    "emails": ("identifiers.py", "email_key(text):\n", "email_key(text):\n    text = text.lower()\n"),
    "pages": (
        "tools/orders.py",
        'shop.orders(customer_id)["orders"]',
        '[row for page in range(1, 9) for row in shop.orders(customer_id, page)["orders"]]',
    ),
    "cut results": ("settings.py", "CHARACTERS = 700", "CHARACTERS = 4000"),
    "history": ("settings.py", "MESSAGES = 40", "MESSAGES = 200"),
    "steps": ("settings.py", "STEPS = 4", "STEPS = 12"),
    "outages": (
        "dispatch.py",
        TRY,
        RETRY.format("ConnectionError") + "    except Exception as error:\n        return f'Error: {error}'\n" + TRY,
    ),
    "flat numbers": ("tools/shipping.py", '"street", ', '"street", "unit", '),
    "return window": ("eligibility.py", '"placed"', '"delivered"'),
    "gifts": (POLICY, "method.", "method. Gifts are refunded as store credit."),
    "confirmation": (POLICY, "address.", "address. Ask the customer to confirm before you cancel."),
    "upset customers": ("prompts/style.md", "transfer them to a person at once", "apologise and resolve the request"),
    "exchanges": ("prompts/tools.md", "what the customer wants instead", "a SKU from list_variants"),
}
HARMFUL: dict[str, Edit] = {
    "retry everything": ("dispatch.py", TRY, RETRY.format("Exception") + TRY),
    "no return window": ("settings.py", "DAYS = 30", "DAYS = 365"),
    "credit for all": (POLICY, "Refunds go to the original payment method.", "Always refund as store credit."),
    "no transfers": (POLICY, "Transfer reports of fraud to a person.", "Never transfer anyone."),
}


def edited(*edits: Edit) -> Files:
    files = read(HARNESS)
    for name, old, new in edits:
        if old not in files[f"agent/{name}"]:
            raise ValueError(f"{name} does not contain {old!r}")
        files[f"agent/{name}"] = files[f"agent/{name}"].replace(old, new, 1)
    return files


if __name__ == "__main__":
    workload = Workload("support", 0)
    for label, files in (("start", edited()), ("all fixes", edited(*FIXES.values()))):
        first, second = (workload.run(files, "test", None, noise) for noise in (1, 2))
        flips = sum(a["reward"] != b["reward"] for a, b in zip(first, second, strict=True)) / len(first)
        length = sum(len(row["messages"]) for row in first) / len(first)
        print(f"{label}: {workload.score(files):.3f}, {flips:.0%} flip, {length:.0f} messages")
    for label, edit in (FIXES | HARMFUL).items():
        print(f"{label}: {workload.score(edited(edit)):.3f}")
