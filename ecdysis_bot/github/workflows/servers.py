"""The addresses that the config's keys belong to. Without its address, a key would be sent to the default provider."""

import os
import re
from pathlib import Path

from ecdysis_bot.common.errors import UsageError
from ecdysis_bot.common.links import Links, contents
from ecdysis_bot.config import Config
from ecdysis_bot.github.workflows.generate import secret_names
from ecdysis_bot.secrets import credentials_in_urls, is_env_file
from ecdysis_bot.secrets.settings import variables_in

_WRITTEN = re.compile(r'^  (\w+): "(https?://[^"\\]+)"', re.MULTILINE)


def server_addresses(config: Config, root: Path, folder: Path, workflow: str = "") -> dict[str, str]:
    """As a local round finds them, or else as the present `workflow` has them."""
    secrets = secret_names(config)
    providers = {name.removesuffix("_API_KEY") for name in secrets if name.endswith("_API_KEY")}
    names = {f"{provider}_{ending}" for provider in providers for ending in ("BASE_URL", "API_BASE")}
    if not all(model.base_url for model in config.model.by_table().values()):
        names.add("OPENAI_BASE_URL")
    known = dict(_WRITTEN.findall(workflow))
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
