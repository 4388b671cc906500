"""The checks that cost nothing: the config against the repository and against this machine."""

import os
import shutil
from collections.abc import Iterator

from ecdysis_bot.common.errors import UsageError
from ecdysis_bot.common.links import Links, contents
from ecdysis_bot.common.patterns import Patterns
from ecdysis_bot.config import CONFIG_NAME, Config, parse_config
from ecdysis_bot.editor import file_kinds
from ecdysis_bot.editor.editable import Editable
from ecdysis_bot.llm.prices import has_price
from ecdysis_bot.onboarding.doctor.result import CheckResult, failed, passed, warning
from ecdysis_bot.onboarding.editors import presets
from ecdysis_bot.onboarding.init.survey import Survey
from ecdysis_bot.repo.repository import Repository
from ecdysis_bot.report.wording import count, some
from ecdysis_bot.sandbox.confinement import unconfined_reason
from ecdysis_bot.secrets import is_env_file


def committed(repository: Repository, base: str, config: Config) -> Iterator[CheckResult]:
    on_disk = repository.root / repository.folder / CONFIG_NAME
    try:
        same = not on_disk.is_file() or parse_config(on_disk.read_bytes()) == config
    except UsageError as error:
        yield failed("config", f"On disk, {error}", error.exit_code)
        return
    if same:
        yield passed("config", f"{CONFIG_NAME} is valid, and committed in {base[:7]}.")
    else:
        yield failed(
            "config",
            f"{CONFIG_NAME} on disk differs from the one in {base[:7]}, which is what a round and these checks use. "
            "Commit it.",
        )


def patterns(repository: Repository, base: str, config: Config) -> Iterator[CheckResult]:
    harness = config.harness
    lists = {"editable": harness.editable, "context": harness.context, "inputs": config.collector.inputs or ()}
    for key, lines in lists.items():
        for line in lines:
            # The skills folder is empty until a round has learned something.
            expected = line.startswith("!") or (harness.skills and line.strip("/*") == harness.skills.strip("/"))
            if not expected and not repository.entries(base, Patterns([line], repository.folder)):
                yield warning("patterns", f"`{line}` in `{key}` matches no committed file. Correct it, or commit them.")


def editable(may_edit: Editable, config: Config) -> Iterator[CheckResult]:
    files, left_out = may_edit.own_files, may_edit.left_out
    learned = Patterns([f"/{config.harness.skills}/"] if config.harness.skills else [])
    doubtful = [
        path for path in files if file_kinds.seems_to_judge(path, files[path].text or "") and path not in learned
    ]
    if left_out:
        finding = failed if may_edit.evaluator.programs.intersection(left_out) else warning
        yield finding(
            "editable",
            f"`editable` covers the eval ({some(left_out, 5)}). Rounds leave those files alone, but tell them by their "
            "names and imports, and can miss one. Narrow `editable` to the agent's files. If one of these is the "
            "agent's, add its full path to `editable`.",
        )
    elif doubtful:
        yield warning(
            "editable",
            f"These look like tests, graders or data: {some(doubtful, 5)}. If they are, a round could read the "
            f'answers or raise its own score. Leave them out, as with "!/{doubtful[0]}" in `editable`.',
        )
    elif files:
        yield passed("editable", f"{count(len(files), 'file')}: {some(list(files), 5)}.")
    else:
        yield failed("editable", "No committed file is editable. Name the agent's prompts and code in `editable`.")


def secrets(repository: Repository, config: Config) -> Iterator[CheckResult]:
    links = Links(config.collector.link).paths(repository.root, repository.root / repository.folder)
    files, survey = filter(is_env_file, contents(*links)), Survey(repository)
    linked = {name for file in files for name in survey.variables(str(file))}
    wanted = [*(name for name in config.collector.secrets if name not in linked), *config.editor.secrets]
    if unset := [name for name in dict.fromkeys(wanted) if not os.environ.get(name)]:
        yield warning("secrets", f"Not set here: {some(unset, 5)}. Export those that a local round needs.")


def budget(config: Config) -> Iterator[CheckResult]:
    limits = {name: value for name, value in config.budget if value is not None}
    unpriced = [(table, model) for table, model in config.model.by_table().items() if not has_price(model)]
    if "usd" in limits and unpriced:
        table, model = unpriced[0]
        yield failed(
            "budget",
            f"There is a dollar budget, but the price of {model.name} is not known. Under [{table}], give it in "
            "dollars per million tokens, as in `price = { input = 1.0, output = 4.0 }`, or take `usd` out.",
        )
    elif nothing := [name for name, value in limits.items() if not value]:
        yield failed("budget", f"`{nothing[0]}` is 0, so no round can start. Raise it under [budget].")
    elif limits:
        yield passed("budget", f"Per invocation: {', '.join(f'{value:,g} {name}' for name, value in limits.items())}.")
    else:
        yield warning("budget", "Nothing limits what a run may spend. Set `rollouts`, `usd` or `minutes` in [budget].")


def editor(config: Config) -> Iterator[CheckResult]:
    """Only a preset's program can be told from the rest of a shell command."""
    for preset in presets().values():
        if preset.program not in (config.editor.command or "").split():
            continue
        if preset.misdirects_key(config.editor, config.model):
            yield failed(
                "editor",
                f"The command does not tell {preset.program} the model's `base_url`, so that server's key would go to "
                "OpenAI. `ecdysis-bot init --editor NAME` prints one that does.",
            )
        elif shutil.which(preset.program):
            yield passed("editor", f"{preset.program} is installed. It was not run.")
        else:
            yield failed("editor", f"{preset.program} is not on PATH. Install it with `{preset.install}`.")


def confinement(config: Config) -> Iterator[CheckResult]:
    if reason := unconfined_reason() if config.collector.confine else "`confine` is false":
        yield warning(
            "confinement",
            f"Off, because {reason}. The collector and an outside editor can write to your repository, read your "
            "git, gh and SSH credentials and see the bot's process. Mend that, or run rounds in a container.",
        )
    else:
        yield passed(
            "confinement",
            "Your repository is read-only to the eval, and your git, gh and SSH credentials are hidden. "
            "The network and your other files are not confined.",
        )
