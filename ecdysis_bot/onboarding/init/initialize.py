"""Writes what a first round needs, and says what is left for a person to do."""

import os
import shlex
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from ecdysis_bot.common.errors import UsageError
from ecdysis_bot.common.frozen import Frozen
from ecdysis_bot.config import CONFIG_NAME, EMBEDDED, Config, EditorConfig, ModelConfig, parse_config
from ecdysis_bot.github.address import find_address
from ecdysis_bot.github.workflows.generate import next_steps, workflow_files, workflow_name
from ecdysis_bot.github.workflows.servers import server_addresses
from ecdysis_bot.github.workflows.source import find_source
from ecdysis_bot.llm.servers import default_model
from ecdysis_bot.onboarding.editors import presets
from ecdysis_bot.onboarding.init.proposal import FINDERS, propose
from ecdysis_bot.onboarding.init.survey import Survey
from ecdysis_bot.onboarding.init.writing import config_text, with_checksum, write_unless_theirs
from ecdysis_bot.repo.remote import origin_urls
from ecdysis_bot.repo.repository import Repository
from ecdysis_bot.secrets import credentials_in_urls


class Choices(Frozen):
    """What the user asked for. The rest is worked out from the repository."""

    adapter: str | None = None
    model: str | None = None
    base_url: str | None = None
    editor: str | None = None
    github: bool = False
    source: str | None = None


class Initialized(Frozen):
    config: Config
    adapter: str | None
    """None if there was a config already."""
    written: tuple[str, ...]
    kept: tuple[str, ...]
    notes: tuple[str, ...]
    steps: tuple[str, ...]


def initialize(repository: Repository, choices: Choices) -> Initialized:
    _check(choices)
    folder = repository.root / repository.folder
    if (config_path := folder / CONFIG_NAME).is_file():
        config = parse_config(config_path.read_bytes())
        adapter, texts, notes = None, {config_path: ""}, _not_applied(config, choices)
    else:
        model = ModelConfig(name=choices.model or default_model(choices.base_url), base_url=choices.base_url)
        editor = presets()[choices.editor].configured(model) if choices.editor else EditorConfig()
        proposal = propose(Survey(repository), choices.adapter, model, editor)
        config, adapter, notes = proposal.config, proposal.adapter, list(proposal.notes)
        # The config comes last, so that a run that fails half-way can be repeated.
        texts = {folder / path: source.read_text("utf-8") for path, source in proposal.files.items()}
        texts[config_path] = config_text(config)

    source = find_source(choices.source) if choices.github else None
    servers = _servers(repository, config) if choices.github else {}
    notes += [f"The workflows set {name} to {url}, which the runner must reach." for name, url in servers.items()]
    workflows = _workflows(repository, config, source, servers) if choices.github else {}
    texts |= workflows
    written = [path for path, text in texts.items() if write_unless_theirs(path, text)]
    if any(path.is_file() and path.read_text("utf-8", errors="replace") != text for path, text in workflows.items()):
        notes.append("Workflows that were edited by hand are kept. To get a fresh one, delete it and run init again.")
    return Initialized(
        config=config,
        adapter=adapter,
        written=[os.path.relpath(path) for path in written],
        kept=[os.path.relpath(path) for path in texts if path not in written],
        notes=notes,
        steps=_steps(repository, config, written) + (next_steps(config, source) if choices.github else []),
    )


def _check(choices: Choices) -> None:
    _one_of("--adapter", choices.adapter, FINDERS)
    _one_of("--editor", choices.editor, presets())
    if choices.source and not choices.github:
        raise UsageError("--source says where the workflows install the bot from. Add --github.")
    if choices.model is not None and not choices.model.strip():
        raise UsageError("--model is empty. Give the model's name as its server knows it.")
    if url := choices.base_url:
        if not url.startswith(("http://", "https://")):
            raise UsageError("--base-url must start with http:// or https://, as in http://localhost:11434/v1.")
        if any(credentials_in_urls(url)):
            raise UsageError("--base-url holds a credential, which would be committed. Put it in OPENAI_API_KEY.")


def _one_of(option: str, name: str | None, known: Mapping[str, object]) -> None:
    if name is not None and name not in known:
        raise UsageError(f"{option} does not know `{name}`. Choose one of: {', '.join(known)}.")


def _not_applied(config: Config, choices: Choices) -> list[str]:
    notes = []
    if choices.adapter or choices.model or choices.base_url:
        notes.append(f"--adapter, --model and --base-url apply to a new {CONFIG_NAME} only. Edit yours, or delete it.")
    if choices.editor:
        edited = config.replace(editor=presets()[choices.editor].configured(config.model))
        notes.append(f"To use {choices.editor}, put this in {CONFIG_NAME}:\n\n{config_text(edited, 'editor.toml')}")
    return notes


def _servers(repository: Repository, config: Config) -> dict[str, str]:
    train = repository.root / ".github/workflows" / workflow_name("train", repository.folder)
    present = train.read_text("utf-8", errors="replace") if train.is_file() else ""
    return server_addresses(config, repository.root, repository.root / repository.folder, present)


def _workflows(
    repository: Repository, config: Config, source: str | None, servers: Mapping[str, str]
) -> dict[Path, str]:
    enterprise_server = False
    with suppress(UsageError):  # There may be no remote yet.
        enterprise_server = find_address(*origin_urls(repository)).api_url.endswith("/api/v3")
    files = workflow_files(config, repository.folder, source, enterprise_server, servers)
    return {repository.root / path: with_checksum(text) for path, text in files.items()}


def _steps(repository: Repository, config: Config, written: list[Path]) -> list[str]:
    folder = os.path.relpath(repository.root / repository.folder)
    there = f" -C {shlex.quote(folder)}" * (folder != ".")
    bot, git = f"ecdysis-bot{there}", f"git{there}"
    steps = []
    if any(path.name == CONFIG_NAME for path in written):
        steps.append(f"Read {CONFIG_NAME}, above all `editable` and `command`.")
    if written:
        paths = shlex.join(os.path.relpath(path, folder) for path in written)
        steps.append(f'Commit: {git} add {paths} && {git} commit -m "Set up ecdysis-bot"')
    if not repository.find("HEAD"):
        steps.append("Commit the agent and its eval too: a round sees committed files only.")
    keys = {
        model.api_key_env: model.name
        for model in reversed(config.model.by_table().values())
        if model.name != EMBEDDED and urlsplit(model.base_url or "").hostname not in ("localhost", "127.0.0.1", "::1")
    }
    steps += [f"Export {key}, the key for {name}." for key, name in keys.items() if key and not os.environ.get(key)]
    return [*steps, f"Check that a round can work: {bot} doctor", f"Run one: {bot} round"]
