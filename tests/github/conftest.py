import pytest

from ecdysis_bot.github import waiting
from tests.support.forge.team import Team


@pytest.fixture
def team(harness, forge, model):
    return Team(harness, forge, model)


@pytest.fixture(autouse=True)
def meanwhile(monkeypatch):
    """What happens while the bot waits to land, one step in each of its pauses. The pauses take no time."""
    steps = []
    monkeypatch.setattr(waiting, "sleep", lambda _: steps and steps.pop(0)())
    return steps
