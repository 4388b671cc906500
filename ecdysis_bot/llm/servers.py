"""Which model to use when none is named."""

import os
from contextlib import closing

from ecdysis_bot.common.errors import UsageError
from ecdysis_bot.common.phrases import some
from ecdysis_bot.config import ModelConfig
from ecdysis_bot.llm.choice import capable_model

HOSTED_DEFAULT = "gpt-6.2-sol"
HOSTED_AGENT = "gpt-6-luna"
"""For a starter's agent, which runs thousands of times. Unlike the default, it calls tools on Chat Completions."""


def default_model(base_url: str | None) -> str:
    """OPENAI_MODEL if it is set, else what the server offers."""
    base_url = base_url or os.environ.get("OPENAI_BASE_URL")
    if name := os.environ.get("OPENAI_MODEL") or (None if base_url else HOSTED_DEFAULT):
        return name

    from ecdysis_bot.llm.client import Client

    with closing(Client(ModelConfig(name=HOSTED_DEFAULT), base_url)) as client:
        offered = client.offered_models()
    if name := capable_model(offered) if offered else HOSTED_DEFAULT:
        return name
    raise UsageError(
        f"The server offers several models ({some([model.id for model in offered], 8)}). Choose one with --model."
    )
