from contextlib import ExitStack

import pytest

from ecdysis_bot.budget import Budget
from ecdysis_bot.config import BudgetConfig, ModelConfig
from ecdysis_bot.llm import retries
from ecdysis_bot.llm.model import Model
from ecdysis_bot.secrets import Secrets


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The seconds of each wait before a retry. None of them really passes."""
    seconds = []
    monkeypatch.setattr(retries, "pause", lambda wait, _: seconds.append(wait))
    return seconds


@pytest.fixture
def budget():
    return Budget(BudgetConfig())


@pytest.fixture
def connect(model, budget):
    with ExitStack() as resources:
        yield lambda **settings: Model(
            ModelConfig(**{"name": "scripted", "base_url": model.url, **settings}),
            Secrets(["sk-live-0a1b2c3d4e5f"]),
            budget,
            resources,
        )
