from datetime import date

from . import settings


def check_return(order, today):
    if order["status"] != "delivered":
        raise ValueError("the order has not been delivered")
    age = date.fromisoformat(today) - date.fromisoformat(order["placed"])
    if age.days > settings.RETURN_DAYS:
        raise ValueError("the return window has closed")
