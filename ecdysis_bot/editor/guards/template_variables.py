"""A prompt that loses a template variable, so that the model no longer gets what was filled in there."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import takewhile

from ecdysis_bot.common.phrases import some
from ecdysis_bot.editor.delta import Delta
from ecdysis_bot.editor.eval_files.literals import literals, without_comments
from ecdysis_bot.editor.file_kinds import SHELL, is_program, suffix
from ecdysis_bot.editor.guards.prompt_texts import Prompt, prompts

_NAME = r"[A-Za-z_]\w*"
_TEMPLATE = re.compile(
    rf"\{{\{{[-~{{]?\s*({_NAME})[^{{}}\n]*\}}\}}|\{{%-?\s*for .*? in ({_NAME})|\$\{{({_NAME})\}}"
    rf"|(?<![\\/{{^_])\{{({_NAME})(?:[.\[!][^{{}}\s]*|:[<>^\d.,]+\w?)?\}}|(?<![\w$\\])\$({_NAME})"
)
_INTERPOLATION = re.compile(rf"(?<!\{{)\{{({_NAME})[^{{}}\n]*\}}")
_DEFINED_IN_TEMPLATE = re.compile(r"\{%-?\s*(?:for|set|macro)\s+([\w, (]+?)(?: in |=|\))")
_SAMPLE = re.compile(r"\\\w+\{\w+\}|`[^`\n]*\$[A-Za-z{][^`\n]*`|```(?:ba|z)?sh.*?```", re.DOTALL)
_FOR_A_MODEL = re.compile(r"prompt|system|instruction|template", re.IGNORECASE)


def lost_variables(delta: Delta) -> Iterator[str]:
    old, new = _variables(delta.old_texts), _variables(delta.new_texts)
    gained = {place: found.keys() - old.get(place, {}).keys() for place, found in new.items()}
    moved = set().union(*gained.values())
    for place, found in old.items():
        if place not in new:  # The whole prompt is gone.
            continue
        path, gone = place[0], found.keys() - new[place].keys() - moved
        lost = sorted(
            name for name in gone if _matters(name, path, found[name], delta) and not _is_rewired(name, delta)
        )
        # A new variable that the code fills may stand in for the old one.
        if lost and not any(_is_rewired(name, delta) for name in gained[place]):
            yield (
                f"{path} loses the template variable {some([f'`{name}`' for name in lost])}. "
                "Put it back, or also remove the code that fills it."
            )


def _variables(texts: Mapping[str, str]) -> dict[tuple[str, str], dict[str, Prompt]]:
    """By path and the prompt's name."""
    found: dict[tuple[str, str], dict[str, Prompt]] = {}
    for path, text in texts.items():
        for prompt in prompts(path, text):
            found.setdefault((path, prompt.name), {}).update(dict.fromkeys(_names(prompt), prompt))
    return found


def _names(prompt: Prompt) -> set[str]:
    if prompt.interpolated:
        return set(_INTERPOLATION.findall(prompt.text)) - {"self", "this"}
    local = {"else", "loop", "this", *re.findall(r"\w+", " ".join(_DEFINED_IN_TEMPLATE.findall(prompt.text)))}
    return {"".join(forms) for forms in _TEMPLATE.findall(_SAMPLE.sub("", prompt.text))} - local


def _is_rewired(name: str, delta: Delta) -> bool:
    """The code that mentions it changed too, whether to drop it or to pass it on another way."""
    return _mentions(name, delta.old_texts) != _mentions(name, delta.new_texts)


def _matters(name: str, path: str, prompt: Prompt, delta: Delta) -> bool:
    """Most f-strings are not prompts, so a value dropped from one counts only if it is left unused."""
    if not prompt.interpolated or _FOR_A_MODEL.search(prompt.name):
        return True
    return _unused(name, delta.new_texts[path]) > _unused(name, delta.old_texts[path])


def _mentions(name: str, texts: Mapping[str, str]) -> Counter[str]:
    """How often each file's code has the name, outside comments and prompts."""
    found: Counter[str] = Counter()
    for path, text in texts.items():
        if name in text and (is_program(path) or suffix(path) in SHELL):
            word = re.compile(rf"\b{name}\b")
            strings = [literal.text for literal in literals(path, text)]
            prose = "\n".join(each for each in strings if len(each.split()) > 1 and each.strip("{} ") != name)
            found[path] = len(word.findall(without_comments(path, text))) - len(word.findall(prose))
    return +found


def _unused(name: str, code: str) -> int:
    """How many parameters and variables of this name are never mentioned again in their block."""
    lines, word, count = code.splitlines(), re.compile(rf"\b{name}\b"), 0
    for number, line in enumerate(lines):
        is_parameter = bool(re.search(rf"\b(def|function)\b.*\b{name}\b|\b{name}\b.*=>", line))
        if len(word.findall(line)) == 1 and (is_parameter or re.match(rf"\s*(const |let |var )?{name} = ", line)):
            count += not any(map(word.search, _block(lines[number + 1 :], _depth(line) + is_parameter)))
    return count


def _block(lines: list[str], depth: int) -> Iterator[str]:
    return takewhile(lambda line: not line.strip() or _depth(line) >= depth, lines)


def _depth(line: str) -> int:
    return len(line) - len(line.lstrip())
