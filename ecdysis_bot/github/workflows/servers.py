"""The addresses that the config's keys belong to. Without its address, a key would be sent to the default provider."""

import os
import re
from pathlib import Path

from ecdysis_bot.common.errors import UsageError
from ecdysis_bot.common.links import Links, contents
from ecdysis_bot.config import EMBEDDED, Config
from ecdysis_bot.github.workflows.generate import secret_names
from ecdysis_bot.secrets import credentials_in_urls, is_env_file
from ecdysis_bot.secrets.settings import variables_in

_WRITTEN = re.compile(r'^  (\w+): "(https?://[^"\\]+)"', re.MULTILINE)
_OPENAI_KEY = re.compile(r"sk-(proj-|svcacct-|[\w-]*T3BlbkFJ)")


def server_addresses(config: Config, root: Path, folder: Path, workflow: str = "") -> dict[str, str]:
    """As a local round finds them, or else as the present `workflow` has them."""
    secrets = secret_names(config)
    providers = {name.removesuffix("_API_KEY") for name in secrets if name.endswith("_API_KEY")}
    names = {f"{provider}_{ending}" for provider in providers for ending in ("BASE_URL", "API_BASE")}
    if not all(model.base_url for model in config.model.by_table().values()):
        names.add("OPENAI_BASE_URL")
    known = written_addresses(workflow)
    for path in filter(is_env_file, contents(*Links(config.collector.link).paths(root, folder, strict=False))):
        known.update(variables_in(path.read_text("utf-8-sig", errors="replace")))
    addresses = {
        name: url for name in sorted(names.difference(secrets)) if (url := os.environ.get(name) or known.get(name))
    }
    for name, url in addresses.items():
        if any(credentials_in_urls(url)) or "${" in url:
            raise UsageError(
                f"{name} holds a credential or a variable, so it cannot be written into the workflows. "
                "Add its name to `secrets` under [collector]."
            )
    return addresses


def written_addresses(workflow: str) -> dict[str, str]:
    return dict(_WRITTEN.findall(workflow))


def require_known_server(config: Config) -> None:
    """For a job whose workflow names no server. It may have lost one, so only OpenAI's own keys go to OpenAI."""
    for table, model in config.model.by_table().items():
        if model.base_url or model.name == EMBEDDED or not model.api_key_env:
            continue
        key = os.environ.get(model.api_key_env, "").strip()
        if key and not _OPENAI_KEY.match(key):
            raise UsageError(
                f"{model.api_key_env} does not look like a key of OpenAI's, and the workflows name no other server, "
                f"so they do not use it. Set `base_url` in [{table}] (https://api.openai.com/v1 for OpenAI), or "
                "export OPENAI_BASE_URL and run `ecdysis-bot init --github` again."
            )
