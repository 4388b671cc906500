def order_key(text):
    return text.strip()


def email_key(text):
    return text.strip()
