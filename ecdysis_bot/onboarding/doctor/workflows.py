"""Whether the committed workflows still fit the config."""

import re
from collections.abc import Iterator

from ecdysis_bot.config import Config
from ecdysis_bot.github.workflows.generate import WORKFLOWS, secret_names, workflow_name
from ecdysis_bot.github.workflows.servers import require_known_server, server_addresses, written_addresses
from ecdysis_bot.onboarding.doctor.result import CheckResult, failed, passed, warning
from ecdysis_bot.repo.repository import Repository

_FIX = "Run `ecdysis-bot init --github`, and commit what it writes."
_TRIGGERS = re.compile(rb"""^["']?on["']?:.*(\n([ #-].*|\r?$))*""", re.MULTILINE)


def exist(repository: Repository, base: str) -> bool:
    return any(_read(repository, base).values())


def check(repository: Repository, base: str, config: Config) -> Iterator[CheckResult]:
    texts = _read(repository, base)
    missing = [workflow_name(kind, repository.folder) for kind, text in texts.items() if not text]
    stale = [name for name in secret_names(config) if not any(f"{name}:" in text for text in texts.values())]
    if len(missing) == len(texts):
        yield warning("workflows", f"None is committed, so rounds run only where you start them. {_FIX}")
    elif missing:
        yield failed("workflows", f"Not committed: {', '.join(missing)}. {_FIX}")
    elif stale:
        yield failed("workflows", f"They do not pass on {', '.join(stale)}, which the config names. {_FIX}")
    elif lost := _lost_addresses(repository, config, texts):
        text = f"They do not set {', '.join(lost)} as it is set here, so a key would go to another server. {_FIX}"
        yield failed("workflows", text)
    else:
        if not _sets(texts["train"], "OPENAI_BASE_URL"):
            require_known_server(config)
        yield _confinement(config, texts["job"])


def others_started_by_commits(repository: Repository, base: str) -> list[str]:
    """The repository's own workflows that a push or a pull request starts."""
    paths = repository.git("ls-tree", "-z", "--full-tree", "--name-only", base, ".github/workflows/").split("\0")
    paths = [path for path in paths if path.endswith((".yml", ".yaml"))]
    contents = repository.read_objects([f"{base}:{path}" for path in paths])
    triggers = (_TRIGGERS.search(content or b"") for content in contents)
    return [
        path.rpartition("/")[2]
        for path, found in zip(paths, triggers, strict=True)
        if found and re.search(rb"\b(push|pull_request|merge_group)\b", re.sub(rb"#.*", b"", found[0]))
    ]


def _lost_addresses(repository: Repository, config: Config, texts: dict[str, str]) -> list[str]:
    here = server_addresses(config, repository.root, repository.root / repository.folder)

    def fits(text: str, name: str) -> bool:
        # A value that a person wrote, such as an expression, cannot be compared.
        return _sets(text, name) and written_addresses(text).get(name, here[name]) == here[name]

    return [name for name in here if not (fits(texts["train"], name) and fits(texts["job"], name))]


def _confinement(config: Config, job: str) -> CheckResult:
    collector = config.collector
    if collector.confine and "bubblewrap" not in job:
        return warning("workflows", f"They do not install bubblewrap, so the eval runs unconfined there. {_FIX}")
    if collector.confine and re.search(r"\bsudo\s", f"{collector.setup} {collector.command}"):
        return warning(
            "workflows",
            "The eval is confined there, so `sudo` fails in it. Move those commands into a step of the job workflow.",
        )
    return passed("workflows", "They are committed, and pass on the config's secrets.")


def _sets(workflow: str, variable: str) -> bool:
    return bool(re.search(rf"^ +{variable}:", workflow, re.MULTILINE))


def _read(repository: Repository, base: str) -> dict[str, str]:
    paths = [f"{base}:.github/workflows/{workflow_name(kind, repository.folder)}" for kind in WORKFLOWS]
    contents = zip(WORKFLOWS, repository.read_objects(paths), strict=True)
    return {kind: (content or b"").decode(errors="replace") for kind, content in contents}
