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
    secrets: tuple[str, ...] = ()

    @property
    def uses_model(self) -> bool:
        return "{model}" in self.command

    def configured(self, model: ModelConfig) -> EditorConfig:
        lines, secrets, model = [on_actions(f"{self.install} </dev/null")], self.secrets, model.for_part("editor")
        if self.uses_model:
            secrets = tuple(model.key_names)
            if secrets != ("OPENAI_API_KEY",):
                lines.append(f'export OPENAI_API_KEY="${secrets[0]}"' if secrets else "export OPENAI_API_KEY=none")
            if model.base_url:
                url = shlex.quote(model.base_url)
                lines.append(f"export OPENAI_BASE_URL={url} OPENAI_API_BASE={url}")
        lines.append(self.command.strip().replace("{model}", shlex.quote(model.name)))
        return EditorConfig(command="\n".join(lines), secrets=secrets)

    def misdirects_key(self, editor: EditorConfig, model: ModelConfig) -> bool:
        """Whether the command asks OpenAI with the key that the config uses for another server."""
        command = editor.command or ""
        is_foreign = bool(model.base_url) and model.api_key_env == "OPENAI_API_KEY"
        is_told = any(word in command for word in (str(model.base_url), "OPENAI_BASE_URL", "OPENAI_API_BASE"))
        return self.uses_model and is_foreign and "openai/" in command and not is_told


def presets() -> dict[str, Preset]:
    found = tomllib.loads((ADAPTERS / "editors.toml").read_text("utf-8"))
    return {name: Preset(**fields) for name, fields in found.items()}
