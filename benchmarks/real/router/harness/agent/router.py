"""Picks the intent whose name is nearest in meaning to the message."""


def route(message, intents, embed):
    names = embed([intent.replace("_", " ").lower() for intent in intents])
    return intents[int((names @ embed([message])[0]).argmax())]
