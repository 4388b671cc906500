from ..identifiers import email_key


def find_customer(shop, email):
    return shop.customer(email_key(email))


def transfer(shop):
    return shop.transfer()
