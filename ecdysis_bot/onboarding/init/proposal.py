"""From what is in a repository to a config, with the files that it needs and what its owner should know."""

import re
import shlex
from pathlib import Path

from ecdysis_bot import skill_loader
from ecdysis_bot.common.bundled import ADAPTERS
from ecdysis_bot.common.frozen import Frozen
from ecdysis_bot.common.phrases import some
from ecdysis_bot.config import EMBEDDED, BudgetConfig, CollectorConfig, Config, EditorConfig, HarnessConfig, ModelConfig
from ecdysis_bot.editor import file_kinds
from ecdysis_bot.llm.prices import has_price
from ecdysis_bot.llm.servers import HOSTED_AGENT, HOSTED_DEFAULT
from ecdysis_bot.onboarding.init import evals, scripts
from ecdysis_bot.onboarding.init.check import PYTEST, check_command
from ecdysis_bot.onboarding.init.context import more_context
from ecdysis_bot.onboarding.init.editable import as_patterns, harness_files, literal
from ecdysis_bot.onboarding.init.evals import Eval, Finder
from ecdysis_bot.onboarding.init.runtime import node_runtime, python_runtime
from ecdysis_bot.onboarding.init.survey import Survey
from ecdysis_bot.sandbox.environment import is_github_credential
from ecdysis_bot.secrets import is_secret_name

# Nearly every project has tests, so pytest comes last.
FINDERS: dict[str, Finder] = {
    "tau2": evals.tau2,
    "harbor": evals.harbor,
    "inspect": evals.inspect,
    "promptfoo": evals.promptfoo,
    "script": scripts.script,
    "pytest": evals.pytest,
}
_PROVIDER_KEYS = {"openai": "OPENAI_API_KEY", "anthropic": "ANTHROPIC_API_KEY"}
_ROLLOUTS, _ROLLOUTS_PER_TASK, _USD, _MINUTES = 2000, 8, 20, 300


class Proposal(Frozen):
    adapter: str
    config: Config
    files: dict[str, Path]
    """What to copy into the repository, each with its source."""
    notes: tuple[str, ...]


def propose(survey: Survey, adapter: str | None, model: ModelConfig, editor: EditorConfig) -> Proposal:
    adapter, found = _find(survey, adapter, model)
    harness, notes = harness_files(survey, found), list(found.notes)
    if not found.found and adapter != "script":
        notes.insert(0, f"No {adapter} eval was found here, so check the arguments in `command`.")
    if not harness:
        notes.append(
            "No prompt or agent code was found apart from the eval. Move yours to prompts/, or set `editable`."
        )
    editable = as_patterns(survey, harness) or ["prompts/**"]
    if found.skills and f"{found.skills.split('/')[0]}/**" not in editable:
        editable.append(f"{found.skills}/**")
    if used := more_context(survey, found, harness):
        reasons = some([f"{path} {why}" for path, why in used.items()], 3)
        notes.append(f"`context` has files that the agent uses: {reasons}. Move to `editable` what a round may change.")
    if check := check_command(survey, found):
        notes.append("`check` runs your tests on each candidate. Narrow it if some are slow or call a paid model.")
    context = [*found.context, *("/" * ("/" not in path) + literal(path) for path in sorted(used))]
    config = Config(
        harness=HarnessConfig(editable=editable, context=context, skills=found.skills, check=check),
        collector=_collector(survey, found, harness, needs_pytest=PYTEST in (check or "")),
        model=model,
        editor=editor,
        budget=BudgetConfig(
            rollouts=_rollouts(survey, found), usd=_USD if has_price(model) else None, minutes=_MINUTES
        ),
    )
    return Proposal(adapter=adapter, config=config, files=_files(adapter, found), notes=notes)


def _find(survey: Survey, adapter: str | None, model: ModelConfig) -> tuple[str, Eval]:
    if model.name == HOSTED_DEFAULT and not model.base_url:
        model = ModelConfig(name=HOSTED_AGENT)
    # The embedded model has no fixed address to put on a tool's command line.
    hosted = ModelConfig(name=HOSTED_AGENT) if model.name == EMBEDDED else model
    if adapter:
        return adapter, FINDERS[adapter](survey, model if adapter == "script" else hosted)
    for name, finder in [("script", scripts.ready_script), *FINDERS.items()]:
        if (found := finder(survey, hosted)).found:
            return name, found
    return "script", scripts.script(survey, model)


def _files(adapter: str, found: Eval) -> dict[str, Path]:
    files = {path: ADAPTERS / adapter / source for path, source in found.copies.items()}
    if found.program not in found.sources:
        files[found.program] = ADAPTERS / adapter / found.program
    if found.skills:
        files["skill_loader.py"] = Path(skill_loader.__file__)
    return files


def _command(survey: Survey, found: Eval, launcher: str) -> str:
    program, words = found.program, shlex.join([found.program, *found.arguments])
    if program.endswith(".sh"):
        command = f"{re.sub('python3?$', 'bash', launcher)} {words}"
    elif not program.endswith(".py") or "/" not in program:
        command = f"{launcher} {words}"
    elif survey.containing(r"^from \.", [program]):
        command = f"{launcher} -m {shlex.quote(program.removesuffix('.py').replace('/', '.'))}"
    else:  # Python would look for imports beside the script only.
        command = f"PYTHONPATH=. {launcher} {words}"
    if found.output_option:
        return f'{command} {found.output_option} "$ECDYSIS_OUTPUT/results.jsonl"'
    if found.results:  # An old file must not pass for this run's.
        return f'rm -f ./{found.results}; {command}; mv ./{found.results} "$ECDYSIS_OUTPUT"'
    return command


def _collector(survey: Survey, found: Eval, harness: list[str], needs_pytest: bool) -> CollectorConfig:
    in_python = found.program.endswith((".py", ".sh"))
    runtime = (python_runtime if in_python else node_runtime)(survey, found.packages)
    if in_python and needs_pytest and "pytest" not in found.packages:
        runtime = runtime.replace(setup=python_runtime(survey, (*found.packages, "pytest")).setup)
    command = _command(survey, found, runtime.launcher)
    code = "\n".join([command, *map(survey.text, [*found.sources, *harness])])
    return CollectorConfig(
        command=command,
        setup=runtime.setup,
        inputs=_inputs(survey),
        link=[*runtime.link, *_untracked_needs(survey, code)],
        secrets=sorted({*found.secrets, *_secrets(survey, code)}),
    )


def _inputs(survey: Survey) -> list[str]:
    """Too wide only costs a second judging when the base moves. Too narrow would land what was not scored."""
    depth = len(Path(survey.repository.folder).parts)
    return ["../" * depth + "**" if depth and not _stands_alone(survey) else "**"]


def _stands_alone(survey: Survey) -> bool:
    """Whether the folder is a project of its own, with no sign that it uses anything above it."""
    sources = (
        path
        for path in survey.files
        if file_kinds.suffix(path) in file_kinds.CODE | file_kinds.SETTINGS | {".txt", ".sh"}
    )
    return (
        any(map(survey.has, ("pyproject.toml", "package.json", "requirements.txt")))
        and not any(str(survey.nearest(lock)).startswith("../") for lock in ("uv.lock", "poetry.lock"))
        and not any((survey.path / path).is_symlink() for path in survey.tracked)
        and not survey.containing(r"""\.\.[/"']|workspace|sys\.path|\.parent\.parent|\.parents\[""", sources)
    )


def _untracked_needs(survey: Survey, code: str) -> list[str]:
    env_file = survey.nearest(".env")
    folders = [name for name in ("data", "datasets") if (survey.path / name).is_dir() and name in code]
    ignored = [name for name in folders if not survey.matching(f"/{name}/")]
    return [env_file, *ignored] if env_file and env_file not in survey.tracked else ignored


def _secrets(survey: Survey, code: str) -> set[str]:
    names = {name for path in (".env", ".env.example") for name in survey.variables(path)}
    names = {name for name in names if is_secret_name(name) and re.fullmatch(r"[A-Z][A-Z0-9_]*", name)}
    names |= set(re.findall(r"\b[A-Z][A-Z0-9_]*_API_KEY\b", code))
    names |= {key for provider, key in _PROVIDER_KEYS.items() if provider in code}
    return {name for name in names if not is_github_credential(name)}


def _rollouts(survey: Survey, found: Eval) -> int:
    """Enough for a round, as far as the size of the eval's dataset can be seen."""
    tables = [path for path in survey.files if file_kinds.suffix(path) in file_kinds.DATASETS]
    used = {*survey.mentioned_in(found.sources, tables), *found.sources}.intersection(tables)
    return max([_ROLLOUTS, *(_ROLLOUTS_PER_TASK * survey.text(path).count("\n") for path in used)])
