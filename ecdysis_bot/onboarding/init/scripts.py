"""Finds an eval that is a plain script, or falls back to a sample one."""

import re

from ecdysis_bot.config import ModelConfig
from ecdysis_bot.editor import file_kinds
from ecdysis_bot.onboarding.init.evals import Eval
from ecdysis_bot.onboarding.init.survey import Survey

_SCRIPTS = ("*.py", "*.js", "*.mjs", "*.cjs", "*.sh", "!ecdysis_eval.*", "!test_*.py", "!conftest.py")
_OUTPUT_OPTION = r"""["'](--(?:out|output|output[-_](?:file|path)|results))["']"""
_RESULTS_FILE = r"""["']((?:[\w-]+/)*[\w.-]*(?:result|output|score|report)[\w.-]*\.(?:jsonl|csv|tsv|json))["']"""
_AN_INPUT = re.compile("data|expected|gold|reference")


def ready_script(survey: Survey, model: ModelConfig) -> Eval:
    """One that was written for the bot."""
    scripts = survey.containing(r"\bECDYSIS_OUTPUT\b", survey.matching(*_SCRIPTS))
    scripts.sort(key=lambda path: not file_kinds.named_like_an_eval(path))
    return Eval(found=True, program=scripts[0], sources=scripts) if scripts else Eval(found=False)


def script(survey: Survey, model: ModelConfig) -> Eval:
    if (ready := ready_script(survey, model)).found:
        return ready
    whole = "The script runs every task on every call. Rounds cost less once it reads ECDYSIS_TASKS."
    for path in filter(file_kinds.named_like_an_eval, survey.matching(*_SCRIPTS)):
        own = Eval(found=True, program=path, sources=[path], notes=[whole])
        if option := re.search(_OUTPUT_OPTION, survey.text(path)):
            return own.replace(output_option=option[1])
        if results := [name for name in re.findall(_RESULTS_FILE, survey.text(path)) if not _AN_INPUT.search(name)]:
            return own.replace(results=results[0])
    return _sample(survey, model)


def _sample(survey: Survey, model: ModelConfig) -> Eval:
    """The starter, on the repository's own prompt and tasks as far as it has them."""
    prose = [
        path for path in survey.files if file_kinds.suffix(path) in file_kinds.PROSE and not path.endswith("/SKILL.md")
    ]
    prompts = [path for path in prose if file_kinds.named_like_a_prompt(path) and file_kinds.may_be_offered(path, "")]
    datasets = survey.containing(r'\A(?=.*"input":).*"expected":', survey.matching("*.jsonl"))
    prompt, tasks = next(iter(prompts), "agent/prompt.md"), next(iter(datasets), "evals/tasks.jsonl")
    skills = "agent/skills"
    arguments = ["--tasks", tasks, "--prompt", prompt, "--skills", skills, "--model", model.name]
    return Eval(
        found=False,
        arguments=arguments + (["--base-url", model.base_url] if model.base_url else []),
        sources=[tasks],
        editable=[prompt],
        skills=skills,
        secrets=model.key_names,
        copies={prompt: "prompt.md", tasks: "tasks.jsonl"},
        notes=[f"No eval was found, so ecdysis_eval.py is a small one: it runs {prompt} on {tasks}. Make it yours."],
    )
