from pydantic import create_model

from ecdysis_bot.llm.chat import ChatMessage

FORMAT = create_model("Answer", n=(int, ...))
TRACE = "The agent looked the order up, and then it asked the user again. " * 4000


def ask(client, text="Hello.", format_=None, max_tokens=None):
    chat = lambda room: [ChatMessage(role="user", content=text[:room])]  # noqa: E731
    return client.ask(chat, format_, max_tokens).text


def messages(*texts):
    """A system message, the brief, the role, and then the turns of a loop."""
    roles = ["system", "user", "user", *["assistant", "user"] * len(texts)]
    return [ChatMessage(role=role, content=text) for role, text in zip(roles, texts, strict=False)]
