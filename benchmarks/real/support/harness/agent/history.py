from . import settings


def window(messages):
    return messages[:1] + messages[1:][-settings.HISTORY_MESSAGES :]
