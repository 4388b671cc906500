import re


def to_cents(amount):
    number = re.search(r"\d+(\.\d+)?", str(amount))
    if not number:
        raise ValueError(f"not an amount: {amount}")
    return int(float(number.group()) * 100)
