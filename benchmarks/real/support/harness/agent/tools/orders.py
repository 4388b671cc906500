from ..identifiers import order_key


def list_orders(shop, customer_id):
    return shop.orders(customer_id)["orders"]


def get_order(shop, order_id):
    return shop.order(order_key(order_id))


def cancel_order(shop, order_id):
    order = get_order(shop, order_id)
    if order["status"] != "pending":
        raise ValueError("only a pending order can be cancelled")
    return shop.cancel(order["id"])
