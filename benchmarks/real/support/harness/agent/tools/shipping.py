from ..identifiers import order_key

FIELDS = ("street", "city")


def change_address(shop, order_id, **address):
    return shop.set_address(order_key(order_id), {field: address.get(field, "") for field in FIELDS})
