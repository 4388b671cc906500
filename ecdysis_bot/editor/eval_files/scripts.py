"""What a shell command runs, followed through shell scripts, `make`, `just`, npm scripts and console scripts."""

import json
import posixpath
import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

from ecdysis_bot.editor.eval_files.literals import without_comments
from ecdysis_bot.editor.eval_files.references import References
from ecdysis_bot.editor.file_kinds import is_shell

_SCRIPT = re.compile(r"\.(py|sh|bash|[cm]?[jt]s|rb|go|pl)$")
_WORD = re.compile(r""""([^"]*)"|'([^']*)'|(\S+)""")
_INLINE_SCRIPT = re.compile(r"""\S*sh +-\w*c +(["'])(.*?)\1""", re.DOTALL)
_ASSIGNMENT = re.compile(r"""^(?:export +)?(\w+) *[:?]?= *["']?([^\n"']*)""", re.MULTILINE)
_RECIPE = re.compile(r"^([\w. /-]+):(?!=)(.*)((?:\n(?:[ \t].*)?)*)", re.MULTILINE)
_RECIPE_FILES = {"make": ("GNUmakefile", "makefile", "Makefile"), "just": ("justfile", "Justfile", ".justfile")}
_PACKAGE_MANAGERS = ("npm", "pnpm", "yarn", "bun")


class Script(NamedTuple):
    path: str
    """A script, or a file of recipes. It need not exist."""
    direct: bool
    """The command itself names it."""
    lines: str | None = None
    """In a file of recipes, those that are run."""


def scripts_run_by(command: str, texts: Mapping[str, str]) -> list[Script]:
    references, seen = References(texts), set()
    found: list[Script] = []
    waiting = [(command, "", "")]
    while waiting:
        lines, start, source = waiting.pop()
        for words, folder in _commands(lines, start):
            for path, recipe in _first_script(words, folder, texts):
                if source and recipe is None and path not in texts:  # As in "$(dirname "$0")/run.py".
                    path = next(iter(references.named(re.split(r"[$)}][^/]*/", path)[-1], source)), path)
                if (path, recipe) in seen:
                    continue
                seen.add((path, recipe))
                found.append(Script(path, not source, recipe))
                if recipe is not None:
                    waiting.append((recipe, posixpath.dirname(path), path))
                elif is_shell(path, text := texts.get(path, "")):
                    waiting.append((_expand_variables(without_comments(path, text), text), folder, path))
    return found


def _commands(lines: str, folder: str) -> Iterator[tuple[list[str], str]]:
    for part in re.split(r"[;&|\n]+", _INLINE_SCRIPT.sub(r"\2", lines.replace("\\\n", " "))):
        words = [
            "".join(forms) for forms in _WORD.findall(re.sub(r"\$\(dirname [^)]*\)", "$HERE", part).lstrip("\t @("))
        ]
        if len(words) == 2 and words[0] == "cd":
            folder = folder if "$" in words[1] else posixpath.join(folder, words[1])
        else:
            yield words, folder


def _first_script(words: list[str], folder: str, texts: Mapping[str, str]) -> Iterator[tuple[str, str | None]]:
    """The first script, module or recipe in a command. Later ones are its arguments."""

    def here(name: str) -> str:
        return posixpath.normpath(posixpath.join(folder, name))

    for place, (before, word) in enumerate(zip(["", *words], words, strict=False)):
        rest, tool = words[place + 1 :], "make" if word == "$(MAKE)" else posixpath.basename(word)
        options = dict(pairwise(rest))
        inner = options.get("-C") or options.get("--prefix") or ""
        if tool in _RECIPE_FILES:
            for name in [options["-f"]] if "-f" in options else _RECIPE_FILES[tool]:
                yield (path := here(posixpath.join(inner, name))), _recipes(texts.get(path, ""), rest, tool)
            return
        if tool in _PACKAGE_MANAGERS and not any(map(_SCRIPT.search, rest[:2])):
            yield (path := here(posixpath.join(inner, "package.json"))), _npm_scripts(texts.get(path, ""), rest)
            return
        if before == "-m":
            yield from ((here(word.replace(".", "/") + ending), None) for ending in (".py", "/__main__.py"))
            return
        is_path = "/" in word and (not before or before in ("sh", "bash", "exec", "source", "."))
        if "=" not in word and (_SCRIPT.search(word) or (is_path and ("bin/" not in word or here(word) in texts))):
            yield here(word), None
            return
        if before in ("", "run") and (module := _console_script(texts.get(here("pyproject.toml"), ""), word)):
            yield here("pyproject.toml"), f"python -m {module}"
            return


def _recipes(text: str, arguments: list[str], tool: str) -> str:
    """The lines of the targets asked for, or of the first, and calls of the targets that they need."""
    rules = {name: rule for rule in _RECIPE.findall(text) for name in rule[0].split() if not name.startswith(".")}
    asked = [rules[name] for name in arguments if name in rules] or list(rules.values())[:1]
    needed = [f"{tool} {name}" for rule in asked for name in rule[1].split() if name in rules]
    return _expand_variables("\n".join([*needed, *(rule[1].partition(";")[2] + rule[2] for rule in asked)]), text)


def _npm_scripts(package: str, arguments: list[str]) -> str:
    with suppress(ValueError, LookupError, TypeError):
        scripts = json.loads(package)["scripts"]
        names = [hook + name for name in arguments for hook in ("pre", "", "post")]
        return "\n".join(scripts[name] for name in names if name in scripts)
    return ""


def _console_script(project: str, name: str) -> str:
    with suppress(ValueError, LookupError, TypeError):
        return str(tomllib.loads(project)["project"]["scripts"][name]).partition(":")[0]
    return ""


def _expand_variables(lines: str, text: str) -> str:
    values = dict(_ASSIGNMENT.findall(text))
    return re.sub(r"\$(?:[({](\w+)[)}]|(\w+))", lambda found: values.get(found[1] or found[2], found[0]), lines)
