"""Which of a server's models to suggest."""

import re
from collections.abc import Sequence

from ecdysis_bot.common.frozen import Frozen
from ecdysis_bot.common.phrases import some
from ecdysis_bot.config import ModelConfig
from ecdysis_bot.llm.prices import has_price

# Families that can diagnose a run and edit code, at a price that a nightly round can bear. The first one offered wins.
_FAMILIES = (
    r"gpt-([\d.]+)-sol",
    r"claude-sonnet-(\d[.-]?\d?)(?:-\d{8})?",
    r"gemini-([\d.]+)-pro(?:-preview)?",
    r"gpt-(5[\d.]*)",
)


class Offered(Frozen):
    id: str
    shutdown_date: object = None


def capable_model(offered: Sequence[Offered]) -> str | None:
    """The newest of its family, among those with a known price if there are any: a dollar budget needs one."""
    for family in _FAMILIES:
        versions = {
            model.id: [int(number) for number in re.findall(r"\d+", found[1])]
            for model in offered
            if not model.shutdown_date and (found := re.fullmatch(rf"(?:[\w-]+/)?{family}", model.id))
        }
        if versions:
            return max(versions, key=lambda name: (has_price(ModelConfig(name=name)), versions[name]))
    return offered[0].id if len(offered) == 1 else None


def replacement_advice(name: str, offered: Sequence[Offered], table: str) -> str:
    others = [model for model in offered if model.id != name]
    if not others:
        return f"Check the model's `name` ({name}), which may have been retired, and `base_url` in [{table}]."
    if better := capable_model(others):
        return f'In place of {name}, set `name = "{better}"` in [{table}].'
    return f"In place of {name}, set `name` in [{table}] to one of {some([model.id for model in others], 8)}."
