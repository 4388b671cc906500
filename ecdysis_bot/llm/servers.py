"""Which model to use when none is named."""

import os

from ecdysis_bot.common.errors import UsageError
from ecdysis_bot.config import ModelConfig

HOSTED_DEFAULT = "gpt-4.1-mini"


def default_model(base_url: str | None) -> str:
    """OPENAI_MODEL if it is set, else what the server offers."""
    if name := os.environ.get("OPENAI_MODEL") or (None if base_url else HOSTED_DEFAULT):
        return name

    from ecdysis_bot.llm.client import Client

    offered = Client(ModelConfig(name=HOSTED_DEFAULT), base_url).offered_models()
    if not offered or HOSTED_DEFAULT in offered:
        return HOSTED_DEFAULT
    if len(offered) > 1:
        raise UsageError(f"The server offers several models ({', '.join(offered[:8])}). Choose one with --model.")
    return offered[0]
