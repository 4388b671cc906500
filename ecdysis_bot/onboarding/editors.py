"""The presets for outside editors."""

import shlex
import tomllib

from ecdysis_bot.common.bundled import ADAPTERS
from ecdysis_bot.common.frozen import Frozen
from ecdysis_bot.config import EditorConfig, ModelConfig
from ecdysis_bot.onboarding.init.runtime import on_actions


class Preset(Frozen):
    program: str
    install: str
    command: str
    secrets: tuple[str, ...]
    base_url_variable: str = ""

    def configured(self, model: ModelConfig) -> EditorConfig:
        lines = [on_actions(f"{self.install} </dev/null")]
        if model.base_url and self.base_url_variable:
            lines.append(f"export {self.base_url_variable}={shlex.quote(model.base_url)}")
        lines.append(self.command.replace("{model}", shlex.quote(f"openai/{model.name}")))
        return EditorConfig(command="\n".join(lines), secrets=self.secrets)


def presets() -> dict[str, Preset]:
    found = tomllib.loads((ADAPTERS / "editors.toml").read_text("utf-8"))
    return {name: Preset(**fields) for name, fields in found.items()}
