from .catalog import list_variants
from .customers import find_customer, transfer
from .orders import cancel_order, get_order, list_orders
from .returns import exchange_item, refund_item
from .shipping import change_address

TOOLS = {
    tool.__name__: tool
    for tool in (
        find_customer,
        transfer,
        list_orders,
        get_order,
        cancel_order,
        list_variants,
        refund_item,
        exchange_item,
        change_address,
    )
}
