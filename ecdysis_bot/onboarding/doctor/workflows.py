"""Whether the committed workflows still fit the config."""

from collections.abc import Iterator

from ecdysis_bot.config import Config
from ecdysis_bot.github.workflows.generate import WORKFLOWS, secret_names, workflow_name
from ecdysis_bot.onboarding.doctor.result import CheckResult, failed, passed, warning
from ecdysis_bot.repo.repository import Repository

_FIX = "Run `ecdysis-bot init --github`, and commit what it writes."


def exist(repository: Repository, base: str) -> bool:
    return any(_read(repository, base).values())


def check(repository: Repository, base: str, config: Config) -> Iterator[CheckResult]:
    texts = _read(repository, base)
    missing = [name for name, text in texts.items() if not text]
    stale = [name for name in secret_names(config) if not any(f"{name}:".encode() in text for text in texts.values())]
    if len(missing) == len(texts):
        yield warning("workflows", f"None is committed, so rounds run only where you start them. {_FIX}")
    elif missing:
        yield failed("workflows", f"Not committed: {', '.join(missing)}. {_FIX}")
    elif stale:
        yield failed("workflows", f"They do not pass on {', '.join(stale)}, which the config names. {_FIX}")
    else:
        yield passed("workflows", "They are committed, and pass on the config's secrets.")


def _read(repository: Repository, base: str) -> dict[str, bytes]:
    names = [workflow_name(kind, repository.folder) for kind in WORKFLOWS]
    contents = repository.read_objects([f"{base}:.github/workflows/{name}" for name in names])
    return {name: content or b"" for name, content in zip(names, contents, strict=True)}
