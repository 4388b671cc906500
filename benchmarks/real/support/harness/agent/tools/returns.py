from ..eligibility import check_return
from ..money import to_cents
from .orders import get_order


def refund_item(shop, order_id, sku, amount, method="original"):
    order = get_order(shop, order_id)
    check_return(order, shop.today())
    return shop.refund(order["id"], sku, to_cents(amount), method)


def exchange_item(shop, order_id, sku, replacement):
    order = get_order(shop, order_id)
    check_return(order, shop.today())
    return shop.exchange(order["id"], sku, replacement)
