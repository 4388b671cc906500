"""A prompt that loses a template variable, so that the model no longer gets what was filled in there."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import takewhile

from ecdysis_bot.editor import roles
from ecdysis_bot.editor.guards.edit import Edit
from ecdysis_bot.editor.guards.prompts import Prompt, prompts
from ecdysis_bot.editor.literals import is_program, literals, without_comments
from ecdysis_bot.phrases import some

_NAME = r"[A-Za-z_]\w*"
_TEMPLATE = re.compile(
    rf"\{{\{{[-~{{]?\s*({_NAME})[^{{}}\n]*\}}\}}|\{{%-?\s*for .*? in ({_NAME})|\$\{{({_NAME})\}}"
    rf"|(?<![\\/{{^_])\{{({_NAME})(?:[.\[!][^{{}}\s]*|:[<>^\d.,]+\w?)?\}}|(?<![\w$\\])\$({_NAME})"
)
_INTERPOLATION = re.compile(rf"(?<!\{{)\{{({_NAME})[^{{}}\n]*\}}")
_DEFINED_IN_TEMPLATE = re.compile(r"\{%-?\s*(?:for|set|macro)\s+([\w, (]+?)(?: in |=|\))")
_SAMPLE = re.compile(r"\\\w+\{\w+\}|`[^`\n]*\$[A-Za-z{][^`\n]*`|```(?:ba|z)?sh.*?```", re.DOTALL)
_FOR_A_MODEL = re.compile(r"prompt|system|instruction|template|content", re.IGNORECASE)


def lost_variables(edit: Edit) -> Iterator[str]:
    old, new = (_variables(side) for side in (edit.before, edit.after))
    moved = {name for place, found in new.items() for name in found - old.get(place, set())}
    kept = {(path, prompt.name) for path, prompt in new}
    for (path, prompt), found in old.items():
        if (path, prompt.name) not in kept:  # The whole prompt is gone.
            continue
        gone = found - new.get((path, prompt), set()) - moved
        if lost := sorted(name for name in gone if _is_lost(name, path, prompt, edit)):
            yield (
                f"{path} loses the template variable {some([f'`{name}`' for name in lost])}. "
                "Put it back, or also remove the code that fills it."
            )


def _variables(texts: Mapping[str, str]) -> dict[tuple[str, Prompt], set[str]]:
    return {
        (path, prompt): _names(text, prompt.interpolated)
        for path, content in texts.items()
        for prompt, text in prompts(path, content).items()
    }


def _names(text: str, interpolated: bool) -> set[str]:
    if interpolated:
        return set(_INTERPOLATION.findall(text)) - {"self", "this"}
    local = set(re.findall(r"\w+", " ".join(_DEFINED_IN_TEMPLATE.findall(text))))
    return {"".join(forms) for forms in _TEMPLATE.findall(_SAMPLE.sub("", text))} - local - {"else", "loop", "this"}


def _is_lost(name: str, path: str, prompt: Prompt, edit: Edit) -> bool:
    """It is not if the code that mentions it changed too, whether to drop it or to pass it on another way."""
    if _mentions(name, edit.before) != _mentions(name, edit.after):
        return False
    if not prompt.interpolated:
        return True
    # Most interpolated strings are log lines and errors.
    return bool(_FOR_A_MODEL.search(prompt.name)) or _unused(name, edit.after[path]) > _unused(name, edit.before[path])


def _mentions(name: str, texts: Mapping[str, str]) -> Counter[str]:
    """In code, outside the prompts themselves."""
    found: Counter[str] = Counter()
    for path, text in texts.items():
        if name in text and (is_program(path) or roles.suffix(path) in roles.SHELL):
            word = re.compile(rf"\b{name}\b")
            long = (
                each.text
                for each in literals(path, text)
                if len(each.text.split()) > 1 and each.text.strip("{} ") != name
            )
            found[path] = len(word.findall(without_comments(path, text))) - sum(
                len(word.findall(each)) for each in long
            )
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
