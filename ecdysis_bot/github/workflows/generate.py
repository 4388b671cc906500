"""Fills in the workflow templates for one harness."""

import hashlib
import json
import re
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ecdysis_bot.common.errors import UsageError
from ecdysis_bot.config import EMBEDDED, Config
from ecdysis_bot.github.workflows.source import PINNED
from ecdysis_bot.sandbox.environment import is_github_credential

WORKFLOWS = ("train", "comment", "compare", "rollback", "job")


def workflow_files(
    config: Config, folder: str, source: str | None, enterprise_server: bool = False, servers: Mapping[str, str] = {}
) -> dict[str, str]:
    """Each workflow's path in the repository with its text. With no `source` they read a repository variable."""
    if "${{" in folder:
        raise UsageError(f"Actions would read the folder name `{folder}` as an expression. Rename the folder.")
    # Actions and the shell have taken the usual delimiters.
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        variable_start_string="<<",
        variable_end_string=">>",
        line_statement_prefix="%",
        finalize=lambda value: str(value).rstrip(),  # a macro's last newline would leave a blank line
        undefined=StrictUndefined,
        keep_trailing_newline=True,
    )
    templates.filters["quoted"] = lambda text: json.dumps(text, ensure_ascii=False)
    templates.globals.update(
        folder=folder or ".",
        suffix=_suffix(folder),
        hour=(3 + zlib.crc32(folder.encode())) % 24,  # harnesses take turns, so they start at different times
        source=source,
        servers=servers,
        pinned=PINNED,
        enterprise_server=enterprise_server,
        package="ecdysis-bot[embedded]"
        if any(m.name == EMBEDDED for m in config.model.by_table().values())
        else "ecdysis-bot",
        all_secrets=secret_names(config),
        eval_secrets=_checked(config.collector.secrets),
        editor_secrets=_checked(config.editor.secrets),
        outside_editor=config.editor.command is not None,
    )
    return {
        f".github/workflows/{workflow_name(kind, folder)}": templates.get_template(f"{kind}.yml.jinja").render()
        for kind in WORKFLOWS
    }


def workflow_name(kind: str, folder: str) -> str:
    return f"ecdysis-{kind}{_suffix(folder)}.yml"


def secret_names(config: Config) -> list[str]:
    return _checked([*config.model.key_names, *config.collector.secrets, *config.editor.secrets])


def next_steps(config: Config, source: str | None) -> list[str]:
    """What is left for a person to do once the workflows are written."""
    steps = ["Push the workflows to the default branch."]
    if names := secret_names(config):
        steps.append(f"Add these under Settings > Secrets and variables > Actions: {', '.join(names)}.")
    steps.append(
        'Under Settings > Actions > General, switch on "Allow GitHub Actions to create and approve pull requests".'
    )
    if source is None:
        steps.append(
            "This copy of ecdysis-bot does not come from a published commit, so say where to install it from: set the "
            "repository variable ECDYSIS_SOURCE to URL@SHA, or run `ecdysis-bot init --github --source URL@SHA`. "
            "Scheduled runs are skipped until then."
        )
    return steps


def _suffix(folder: str) -> str:
    """Keeps the files and queues of several harnesses apart. A hash stands in for what a file name cannot hold."""
    if not folder:
        return ""
    name = re.sub(r"[^a-z0-9_/-]", "-", folder.lower()).replace("/", ".")[:60]
    if name.replace(".", "/") != folder:
        name += "-" + hashlib.sha256(folder.encode()).hexdigest()[:6]
    return f".{name}"


def _checked(names: Iterable[str]) -> list[str]:
    names = list(dict.fromkeys(names))
    for name in names:
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
            raise UsageError("model.api_key_env must be the name of a variable, such as OPENAI_API_KEY. Correct it.")
        if is_github_credential(name) or name.upper().startswith(("GITHUB_", "ECDYSIS_APP_")):
            raise UsageError(
                f"The config names the secret {name}, and such names are kept for GitHub's own credentials, which "
                "no eval or editor is given. Take it out, or store the value under another name."
            )
    return names
