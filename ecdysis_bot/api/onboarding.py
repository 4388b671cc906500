"""`init` and `doctor`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from ecdysis_bot.repo.repository import Repository

if TYPE_CHECKING:
    from ecdysis_bot.onboarding.doctor.result import CheckResult
    from ecdysis_bot.onboarding.init.initialize import Initialized


def init(
    path: str | Path = ".",
    *,
    github: bool = False,
    adapter: str | None = None,
    model: str | None = None,
    base_url: str | None = None,
    editor: str | None = None,
    source: str | None = None,
) -> "Initialized":
    """Write `ecdysis.toml` and a starter for the repository's eval. Files that exist are kept."""
    from ecdysis_bot.onboarding.init.initialize import Choices, initialize

    choices = Choices(github=github, adapter=adapter, model=model, base_url=base_url, editor=editor, source=source)
    return initialize(Repository(path), choices)


def doctor(
    path: str | Path = ".", *, base: str | None = None, github: bool = False, noise: bool = False
) -> "Iterator[CheckResult]":
    """Check that a round can work, yielding each finding as it is made."""
    from ecdysis_bot.api.doctor import Doctor

    with Doctor(path, base) as checks:
        yield from map(checks.secrets.scrub_model, checks.findings(github, noise))
