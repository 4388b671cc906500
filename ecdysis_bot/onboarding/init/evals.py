"""Finds the eval that a repository already has. One function per adapter; each says whether it found its tool."""

import ast
import json
import os
import re
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import Any

import yaml
from pydantic import Field

from ecdysis_bot.common.frozen import Frozen
from ecdysis_bot.config import ModelConfig
from ecdysis_bot.editor import file_kinds
from ecdysis_bot.onboarding.init.survey import Survey

STARTER = "ecdysis_eval.py"


class Eval(Frozen):
    found: bool
    """False if the rest is only a default."""
    program: str = STARTER
    arguments: tuple[str, ...] = ()
    packages: tuple[str, ...] = ()
    """What must be installed for the tool to run."""
    sources: tuple[str, ...] = ()
    """The eval's own files. They are never editable, and what they mention may be."""
    editable: tuple[str, ...] = ()
    """Files that are known to be the agent. If there are none, they are guessed."""
    context: tuple[str, ...] = ()
    skills: str | None = None
    secrets: tuple[str, ...] = ()
    output_option: str | None = None
    """The option that tells a script of the user's where to write its results."""
    results: str | None = None
    """Where such a script writes them, if it cannot be told."""
    copies: dict[str, str] = Field(default_factory=dict)
    """Further files to write, each with its source in the adapter's folder."""
    tests_call_models: bool = False
    """The repository's tests are the tool's own, and cost money."""
    notes: tuple[str, ...] = ()


# On Chat Completions these take tools and `temperature` only with reasoning off, and it is on by default.
_TOOLS_WITHOUT_REASONING = re.compile(r"\bgpt-(5\.[5-9]|6)")

Finder = Callable[[Survey, ModelConfig], Eval]


def tau2(survey: Survey, model: ModelConfig) -> Eval:
    domains = [PurePosixPath(path).parent.name for path in survey.matching("/data/tau2/domains/*/tasks.json")]
    documented = survey.documented("tau2 run", "--domain|-d")
    domain = documented or ("airline" if "airline" in domains or not domains else domains[0])
    arguments = ["--domain", domain]
    options: dict[str, object] = {"api_base": model.base_url} if model.base_url else {}
    if _TOOLS_WITHOUT_REASONING.search(model.name):
        # LiteLLM drops the key for a model that it does not know, unless it is allowed.
        options |= {"reasoning_effort": "none", "allowed_openai_params": ["reasoning_effort"]}
    for side in ("agent", "user"):
        arguments += [f"--{side}-llm", f"openai/{model.name}"]
        if options:
            arguments += [f"--{side}-llm-args", json.dumps({"temperature": 0, **options})]
    agent = survey.matching("/src/tau2/agent/llm_agent.py")
    policy = survey.matching(f"/data/tau2/domains/{domain}/*policy.md")
    return Eval(
        found=bool(domains or documented or agent),
        arguments=arguments,
        editable=agent or policy,
        tests_call_models=bool(agent),
        context=[*policy, *survey.matching(f"/src/tau2/domains/{domain}/tools.py")] if agent else [],
        notes=[f"The eval runs the {domain} domain, with {model.name} as the agent and as the user."],
    )


def harbor(survey: Survey, model: ModelConfig) -> Eval:
    tasks = [PurePosixPath(path).parent for path in survey.matching("task.toml")]
    tasks = [task for task in tasks if survey.has(f"{task}/instruction.md")]
    dataset = survey.documented("harbor run", "--dataset|-d")
    arguments = ["--path", str(tasks[0].parent)] if tasks else ["--dataset", dataset or "terminal-bench@2.0"]
    agent_class = r"^class (\w+)\((?:BaseAgent|BaseInstalledAgent|Terminus2)\)"
    agents = survey.containing(agent_class, survey.containing(r"^from harbor\b", survey.matching("*.py")))
    agent = survey.documented("harbor run", "--agent|--agent-import-path|-a") or "terminus-2"
    if agents:
        module = agents[0].removeprefix("src/").removesuffix(".py").replace("/", ".")
        agent = f"{module}:{re.findall(agent_class, survey.text(agents[0]), re.MULTILINE)[0]}"
    agent_model = survey.documented("harbor run", "--model|-m") or f"openai/{model.name}"
    return Eval(
        found=bool(tasks or dataset or agents),
        arguments=[*arguments, "--agent", agent, "--model", agent_model],
        packages=["harbor"],
        sources=[path for path in survey.files if not set(tasks).isdisjoint(PurePosixPath(path).parents)],
        editable=[*agents[:1], *survey.mentioned_in(agents[:1], filter(file_kinds.named_like_a_prompt, survey.files))],
        notes=[f"The eval runs the agent {agent} with {agent_model} on {arguments[1]}."],
    )


def inspect(survey: Survey, model: ModelConfig) -> Eval:
    definition = r"^@(?:\w+\.)?task\b(?s:.*?)^def (\w+)"
    files = survey.containing(definition, survey.containing(r"\binspect_ai\b", survey.matching("*.py")))
    tasks = [f"{path}@{name}" for path in files for name in re.findall(definition, survey.text(path), re.MULTILINE)]
    # A repository's tasks are often unrelated, and each one costs money.
    arguments = tasks[:1] or ["task.py"]
    notes = [f"Of {len(tasks)} Inspect tasks, the eval runs {tasks[0]}."] if len(tasks) > 1 else []
    if not (files and _names_its_model(survey.text(files[0]))):
        arguments += _inspect_model(survey, model)
        notes.append(f"The eval runs with the model {arguments[2]}.")
    return Eval(found=bool(tasks), arguments=arguments, packages=["inspect-ai", "openai"], sources=files, notes=notes)


def _names_its_model(source: str) -> bool:
    try:
        calls = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Call)]
    except (SyntaxError, ValueError):  # It may be written for a newer Python.
        return False
    return any(key.arg == "model" for call in calls if ast.unparse(call.func).endswith("Task") for key in call.keywords)


def _inspect_model(survey: Survey, model: ModelConfig) -> list[str]:
    variables = {**survey.variables(".env"), **os.environ}
    if usual := variables.get("INSPECT_EVAL_MODEL") or survey.documented("inspect eval", "--model"):
        return ["--model", usual]
    server = ["--model-base-url", model.base_url, "-M", "responses_api=false"] if model.base_url else []
    return ["--model", f"openai/{model.name}", *server]


def promptfoo(survey: Survey, model: ModelConfig) -> Eval:
    tool = {"program": "ecdysis_eval.mjs", "packages": ["promptfoo"]}
    if not (configs := survey.matching("promptfooconfig.*")):
        return Eval(found=False, **tool)
    path, arguments, notes = configs[0], ["--config", configs[0]], []
    try:
        config = yaml.safe_load(survey.text(path))
    except yaml.YAMLError:  # It may be JavaScript.
        config = None
    config = config if isinstance(config, dict) else {}
    prompts, providers = _listed(config.pop("prompts", [])), _listed(config.pop("providers", []))

    def files(section: Any) -> list[str]:
        # Of a pattern's syntax only `*` is let through: assertions hold regular expressions, which are not paths.
        names = set(re.findall(r"[\w./*@+-]+\.\w+", str(section).replace("file://", " ")))
        return survey.matching(*(f"/{PurePosixPath(path).parent / name}" for name in names))

    # promptfoo compares prompts and providers side by side, and a round scores one pair.
    if len(prompts) > 1 and isinstance(prompts[0], str) and (first := files(prompts[0])):
        prompts, arguments = prompts[:1], [*arguments, "--filter-prompts", re.escape(PurePosixPath(first[0]).name)]
        notes.append(f"Of several prompts, the eval runs {first[0]}.")
    if len(providers) > 1:
        name = _provider_name(providers[0])
        arguments += ["--filter-providers", f"^{re.escape(name)}$"]
        notes.append(f"Of several providers, the eval runs {name}.")
    sources = [path, *files(config)]
    editable = [file for file in files([prompts, providers[:1]]) if file not in sources]
    return Eval(found=True, **tool, arguments=arguments, sources=sources, editable=editable, notes=notes)


def pytest(survey: Survey, model: ModelConfig) -> Eval:
    tests = survey.matching("test_*.py", "*_test.py")
    evals = [path for path in tests if file_kinds.named_like_an_eval(path)]
    # The whole of an eval's folder, so that new files in it are run too.
    places = [
        folder if file_kinds.named_like_an_eval(folder := str(PurePosixPath(path).parent)) else path for path in evals
    ]
    sources = [*(evals or tests), *survey.matching("conftest.py")]
    return Eval(found=bool(tests), arguments=sorted(set(places)), packages=["pytest"], sources=sources)


def _provider_name(provider: Any) -> str:
    """It is written as its id, as options with an `id`, or as `ID: options`."""
    if not isinstance(provider, dict):
        return str(provider)
    return str(provider.get("label") or provider.get("id") or next(iter(provider), ""))


def _listed(section: Any) -> list[Any]:
    return section if isinstance(section, list) else [section]
