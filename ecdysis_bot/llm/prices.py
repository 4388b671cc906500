"""What a model's calls cost and how much it reads, from the config or `genai-prices`. An unknown price is not zero."""

import os
from typing import TYPE_CHECKING

from ecdysis_bot.budget import ModelUsage
from ecdysis_bot.config import EMBEDDED, ModelConfig

if TYPE_CHECKING:
    from genai_prices.types import PriceCalculation


def has_price(config: ModelConfig) -> bool:
    return price_of(config, ModelUsage(input_tokens=1)) is not None


def price_of(config: ModelConfig, usage: ModelUsage) -> float | None:
    if price := config.price:
        usd = usage.input_tokens * price.input + usage.output_tokens * price.output
        for tokens, rate in ((usage.cached_tokens, price.cache_read), (usage.cache_write_tokens, price.cache_write)):
            usd += 0 if rate is None else tokens * (rate - price.input)
        return usd / 1e6
    if config.name == EMBEDDED:
        return 0
    listed = _listed(config, usage)
    return float(listed.total_price) if listed else None


def charges_for_cache_writes(config: ModelConfig) -> bool:
    plain = ModelUsage(input_tokens=1000)
    written = plain.replace(cache_write_tokens=plain.input_tokens)
    return any(price_of(each, plain) != price_of(each, written) for each in (config, config.replace(price=None)))


def known_window(config: ModelConfig) -> int | None:
    listed = _listed(config, ModelUsage())
    return listed.model.context_window if listed else None


def _listed(config: ModelConfig, usage: ModelUsage) -> "PriceCalculation | None":
    import genai_prices  # Its table takes a while to load.

    tokens = genai_prices.Usage(
        input_tokens=usage.input_tokens,
        cache_read_tokens=usage.cached_tokens,
        cache_write_tokens=usage.cache_write_tokens,
        output_tokens=usage.output_tokens,
    )
    # The server's own price list if it is a known one, else the list of the model's maker.
    server = config.base_url or os.environ.get("OPENAI_BASE_URL")
    for name, url in dict.fromkeys(
        [(config.name, server), (config.name, None), (config.name.rpartition("/")[2], None)]
    ):
        try:
            return genai_prices.calc_price(tokens, name, provider_api_url=url)
        except LookupError:
            continue
    return None
