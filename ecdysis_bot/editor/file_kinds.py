"""Guesses from a file's name and text what kind it is, and whether it is part of the agent or of its grading.

An agent's file that is taken for a grader only stays out of `editable`. A grader that is taken for the agent's lets a
round raise its own score. So a doubtful file counts as a grader.
"""

import posixpath
import re
from pathlib import PurePosixPath

CODE = frozenset({".py", ".js", ".mjs", ".cjs", ".ts", ".mts"})
PROGRAMS = CODE | {".jsx", ".tsx", ".cts"}
PROSE = frozenset({".md", ".txt", ".j2", ".jinja", ".jinja2", ".njk", ".prompt", ".prompty", ".tmpl"})
SHELL = frozenset({".sh", ".bash", ".zsh"})
SETTINGS = frozenset({".json", ".yaml", ".yml", ".toml"})
DATASETS = frozenset({".jsonl", ".csv", ".tsv"})

_JUDGING = re.compile(
    r"\b(conftest|test|grad(e|er|ing)|scor(e|er|ing)|judge|rubric|verifier|checker|oracle|assert|assertion|reward"
    r"|dataset|golden|gold|truth|expected|fixture|promptfooconfig)s?\b|\b(answers|solutions|labels|cases)\b"
)
_JUDGING_UNLESS_A_PROMPT = re.compile(r"\b(data|metric|check|key|answer|solution|label|case|spec|result)s?\b")
_UNDER_TEST = frozenset({"agent", "solver", "solvers", "prompt", "prompts"})
_EVAL = re.compile(r"\b(eval|evaluate|evaluator|evaluation|bench|benchmark)s?\b")
_PROMPT = re.compile(r"\b(prompt|instruction|system|persona|skill)s?\b")
_AGENT = re.compile(r"\b(agent|assistant|bot|solver|harness)s?\b")
_AGENT_PART = re.compile(r"\b(tool|policy)s?\b")
_ABOUT_THE_PROJECT = re.compile(
    r"(^|/)(\.|docs?/|(README|LICEN[CS]E|CHANGELOG|CONTRIBUTING|AGENTS|CLAUDE|GEMINI)\b|requirements.*\.txt$"
    r"|(setup\.py|pyproject\.toml|package(-lock)?\.json|tsconfig\.json|ecdysis\.toml|skill_loader\.py)$)"
)
_JUDGING_CODE = re.compile(
    r"ECDYSIS_OUTPUT|^@(task|scorer|metric)\b|^\w*(grad(er|ing)|judge|rubric)\w* ="
    r"|\b(def|function) _?(grade|score|judge|get_?assert|is_?correct|check_?answer|test_)"
    r"|\b(def|function) \w+\([^()]*\b(expected|gold|(ground_?)?truth)\b"
    r"|^(export )?(const )?(answers|answer_?key|expected|gold(en)?)\w* =",
    re.MULTILINE | re.IGNORECASE,
)


def suffix(path: str) -> str:
    return posixpath.splitext(path)[1].lower()


def is_program(path: str) -> bool:
    """Python, JavaScript or TypeScript."""
    return suffix(path) in PROGRAMS


def is_shell(path: str, text: str) -> bool:
    return suffix(path) in SHELL or bool(re.match(r"#!.*\b(ba|z|da)?sh\b", text))


def named_like_an_eval(path: str) -> bool:
    return bool(_EVAL.search(_words(path)))


def named_like_a_prompt(path: str) -> bool:
    return suffix(path) not in CODE and bool(_PROMPT.search(_words(path)))


def named_like_an_agent(path: str) -> bool:
    return bool(_AGENT.search(_words(path)))


def named_like_a_harness(path: str) -> bool:
    return any(names.search(_words(path)) for names in (_PROMPT, _AGENT, _AGENT_PART))


def named_like_a_judge(path: str) -> bool:
    return bool(_JUDGING.search(_words(path)))


def holds_judging_code(path: str, text: str) -> bool:
    return suffix(path) in CODE and bool(_JUDGING_CODE.search(text))


def seems_to_judge(path: str, text: str) -> bool:
    """A test, a grader, a dataset or the eval itself. An eval's folder often holds the agent under test too."""
    file, words = PurePosixPath(path), _words(path)
    if suffix(path) in DATASETS or named_like_a_judge(path) or holds_judging_code(path, text):
        return True
    if (suffix(path) in PROSE and named_like_a_prompt(path)) or file.stem in _UNDER_TEST:
        return named_like_an_eval(file.name)
    return named_like_an_eval(path) or bool(_JUDGING_UNLESS_A_PROMPT.search(words))


def may_be_offered(path: str, text: str) -> bool:
    """Whether `init` may propose it for `editable`."""
    is_text = suffix(path) in CODE | PROSE | SETTINGS
    return is_text and not _ABOUT_THE_PROJECT.search(path) and not seems_to_judge(path, text)


def _words(path: str) -> str:
    """src/myAgent/run_eval.py is "src my agent run eval py"."""
    return " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", path)).lower()
