"""A prompt that repeats itself."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from ecdysis_bot.editor.delta import Delta
from ecdysis_bot.editor.guards.prompt_texts import prompts

Sentence = tuple[str, ...]

IN_A_ROW = 3
SHORTEST_RULE, MOST_COPIES = 8, 4
"""In words. Shorter sentences recur in honest examples and tables."""
LARGEST_SHARE, FEWEST_WORDS = 1 / 3, 12

_SENTENCE_END = re.compile(r"\n|(?<=[.!?;])\s|(?<=[。！？])")  # noqa: RUF001
_NUMBERING = re.compile(r"^\W*(\w+ )?\d+[.:)]|[(#]\d+\W*$")
_CODE_BLOCK = re.compile(r"```.*?```", re.DOTALL)


def repetition(delta: Delta) -> Iterator[str]:
    old, new = (
        [(path, _sentences(prompt.text)) for path, text in side.items() for prompt in prompts(path, text)]
        for side in (delta.old_texts, delta.new_texts)
    )
    # Repeats that were there before do not count, even if their prompt has moved.
    before: Counter[Sentence] = Counter()
    for _, sentences in old:
        before |= Counter(sentences)
    for path in dict.fromkeys(path for path, sentences in new if _repeats_more(before, sentences)):
        yield f"{path} repeats itself. Say each thing once, and take out the copies."


def _sentences(text: str) -> list[Sentence]:
    parts = _SENTENCE_END.split(_CODE_BLOCK.sub("\n``` code\n", text))
    found = (tuple(re.findall(r"[\u3040-\u9fff]|\w+", _NUMBERING.sub("", part).casefold())) for part in parts)
    return [words for words in found if any(map(str.isalpha, words))]


def _repeats_more(before: Counter[Sentence], sentences: list[Sentence]) -> bool:
    counts = Counter(sentences)
    grown = {words for words, count in counts.items() if count > max(1, before[words])}
    if any(words in grown and len(words) > 1 and len(list(run)) >= IN_A_ROW for words, run in groupby(sentences)):
        return True
    if any(len(words) >= SHORTEST_RULE and counts[words] > MOST_COPIES for words in grown):
        return True
    copied = sum(len(words) * (counts[words] - 1) for words in grown if len(words) > 2)
    return copied >= max(FEWEST_WORDS, LARGEST_SHARE * sum(map(len, sentences)))
