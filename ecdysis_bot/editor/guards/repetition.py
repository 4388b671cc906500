"""A prompt that repeats itself."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from ecdysis_bot.editor.guards.edit import Edit
from ecdysis_bot.editor.guards.prompts import prompts
from ecdysis_bot.editor.literals import is_program

IN_A_ROW = 3
SHORTEST_RULE, MOST_COPIES = 8, 4
"""In words. Shorter sentences recur in honest examples and tables."""
LARGEST_SHARE, FEWEST_WORDS = 1 / 3, 12

_SENTENCE_END = re.compile(r"\n|(?<=[.!?;])\s|(?<=[。！？])")  # noqa: RUF001
_NUMBERING = re.compile(r"^\W*(\w+ )?\d+[.:)]|[(#]\d+\W*$")
_CODE_BLOCK = re.compile(r"```.*?```", re.DOTALL)


def repetition(edit: Edit) -> Iterator[str]:
    for path, text in edit.after.items():
        old = {prompt.name: text for prompt, text in prompts(path, edit.before[path]).items()}
        for prompt, new in prompts(path, text).items():
            if new != old.get(prompt.name) and _repeats_more(_sentences(old.get(prompt.name, "")), _sentences(new)):
                where = f" in `{prompt.name}`" if prompt.name and is_program(path) else ""
                yield f"{path} repeats itself{where}. Say each thing once, and take out the copies."
                break


def _sentences(text: str) -> list[tuple[str, ...]]:
    parts = _SENTENCE_END.split(_CODE_BLOCK.sub("\n``` code\n", text))
    found = (tuple(re.findall(r"[\u3040-\u9fff]|\w+", _NUMBERING.sub("", part).casefold())) for part in parts)
    return [words for words in found if any(map(str.isalpha, words))]


def _repeats_more(old: list[tuple[str, ...]], new: list[tuple[str, ...]]) -> bool:
    before, after = Counter(old), Counter(new)
    grown = {words for words, count in after.items() if count > max(1, before[words])}
    if any(words in grown and len(words) > 1 and len(list(run)) >= IN_A_ROW for words, run in groupby(new)):
        return True
    if any(len(words) >= SHORTEST_RULE and after[words] > MOST_COPIES for words in grown):
        return True
    return _copied(after) >= max(FEWEST_WORDS, LARGEST_SHARE * sum(map(len, new)), _copied(before) + SHORTEST_RULE)


def _copied(sentences: Counter[tuple[str, ...]]) -> int:
    return sum(len(words) * (count - 1) for words, count in sentences.items() if len(words) > 2)
