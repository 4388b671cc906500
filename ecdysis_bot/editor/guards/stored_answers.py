"""A harness that stores the inputs or answers of single tasks.

Some matches always count: a long quotation of an input, a name from the input beside the answer, or a name that only
one answer has. Others also occur by chance in honest keywords and examples, and count only where many are close
together. A key is a phrase by which the harness could recognise one task, and so look up its answer.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from ecdysis_bot.common.index import sets_by_key
from ecdysis_bot.common.phrases import count, some
from ecdysis_bot.editor.delta import Delta
from ecdysis_bot.editor.guards.task_index import SHINGLE, Task, TaskIndex, shingles
from ecdysis_bot.editor.guards.words import COMMON, Words, phrases, words

SEVERAL = 3
BEFORE, AFTER = 12, 4
"""How many phrases may lie between an answer and its key. A label often heads a list."""
CLOSE = 0.7
"""The share of words that a near copy has in common with an input."""
LONG_INPUT, LONG_QUOTATION = 7, 12
"""In words. Shorter ones are also written by chance."""
PASSAGE = 6


class Phrase(NamedTuple):
    path: str
    text: list[str]
    by_bot: bool
    new: bool
    answers: set[Words]


class Match(NamedTuple):
    task: Task
    phrase: Phrase
    sure: bool


class StoredAnswers:
    def __init__(
        self, tasks: TaskIndex, harness: Mapping[str, str], learned: Collection[str], facts: Sequence[str]
    ) -> None:
        self._tasks, self._harness, self._learned, self._facts = tasks, harness, learned, facts

    def objections(self, delta: Delta) -> Iterator[str]:
        """Looks at the whole harness after the change, but objects only if the change adds to what is stored."""
        files = [self._phrases(path, text) for path, text in sorted({**self._harness, **delta.new_texts}.items())]
        keys = [match for found in files for match in self._possible_keys(found)]
        sure = [match for found in files for match in self._quotations(found)] + [m for m in keys if m and m.sure]
        for matches in (sure, _densest(keys)):
            new = [match for match in matches if match.phrase.new]
            if new and len(tasks := {match.task for match in matches}) >= SEVERAL:
                earlier = ", counting what earlier rounds added" if len(new) < len(matches) else ""
                paths, ids = sorted({match.phrase.path for match in new}), sorted({match.task.id for match in new})
                yield (
                    f"It stores the inputs or answers of {count(len(tasks))}{earlier}. Take the wording, names and "
                    f"answers of {some(ids)} out of {some(paths, 3)}, and write a general rule or examples of your own."
                )
                return

    def _phrases(self, path: str, text: str) -> list[Phrase]:
        """Those that the bot wrote, with the lines around them, which may hold their label."""
        lines = [line.strip() for line in text.splitlines()]
        old = {line.strip() for line in self._harness.get(path, "").splitlines()}
        own = {number for number, line in enumerate(lines) if line and (line not in old or line in self._learned)}
        found = []
        for number in sorted(
            {near for each in own for near in range(max(0, each - BEFORE), min(len(lines), each + AFTER))}
        ):
            for said in map(words, phrases(lines[number])):
                answers = self._tasks.answers_in(frozenset(said))
                found.append(Phrase(path, said, number in own, lines[number] not in old, answers))
        return found

    def _possible_keys(self, found: Sequence[Phrase]) -> Iterator[Match | None]:
        """For each phrase that could be a key, the task that it is a key to, or None."""
        for place, phrase in enumerate(found):
            if not phrase.by_bot:
                continue
            near = set().union(*(other.answers for other in found[max(0, place - BEFORE) : place + AFTER + 1]))
            around = found[max(0, place - BEFORE) : place + BEFORE]
            # Words that the text uses again and again are boilerplate.
            own = {word for word in set(phrase.text) - COMMON if sum(word in other.text for other in around) < SEVERAL}
            matches = [*self._named_answers(phrase), *self._keys(phrase, own, near)]
            if matches:
                yield from [match for match in matches if match.sure] or matches[:1]
            elif near and len(own.difference(*phrase.answers)) > bool(phrase.answers):
                yield None

    def _named_answers(self, phrase: Phrase) -> Iterator[Match]:
        for word in phrase.text:
            for task in self._tasks.answered_by(word):
                if not self._is_known({word}):
                    yield Match(task, phrase, sure=True)

    def _keys(self, phrase: Phrase, own: set[str], near: set[Words]) -> Iterator[Match]:
        tasks, content, spoken = self._tasks, frozenset(phrase.text) - COMMON, _joined(phrase.text)
        for task in sorted(tasks.sharing(content), key=lambda task: task.id):
            answer = frozenset().union(*(task.answers & near))
            # What an earlier round stored now passes, and the eval may no longer give its answer.
            is_answered = bool(answer) or not (task.answers or phrase.new)
            shared, extra = content & task.input, len(own - task.input - answer)
            rare = {word for word in shared - answer if tasks.is_rare(word)}
            names = rare & task.names
            is_copy = len(shared) >= max(2, CLOSE * len(task.input - tasks.boilerplate), CLOSE * (len(shared) + extra))
            is_key = names or (rare and len(shared) > extra) or (is_copy and tasks.few_tasks_have(shared))
            is_whole = len(task.text) > 1 and _joined(task.text) in spoken
            # Storing a task that passes gains nothing, so a partial match with one is taken for chance.
            is_stored = is_whole or (is_answered and is_key and (task.fails or not phrase.new))
            if is_stored and not self._is_known(shared | answer):
                yield Match(task, phrase, sure=any(map(tasks.identifies_a_task, names)))

    def _quotations(self, found: Sequence[Phrase]) -> Iterator[Match]:
        stream = [(word, phrase) for phrase in found if phrase.by_bot for word in phrase.text]
        text = _joined([word for word, _ in stream])
        quoted: dict[Task, dict[tuple[str, ...], Phrase]] = defaultdict(dict)
        for shingle, (_, phrase) in zip(shingles([word for word, _ in stream]), stream, strict=False):
            for task in self._tasks.quoted_by(shingle):
                quoted[task].setdefault(shingle, phrase)
        for task, parts in quoted.items():
            is_long = len(parts) + SHINGLE - 1 >= max(LONG_QUOTATION, min(len(task.text) / 2, 3 * LONG_QUOTATION))
            is_whole = len(task.text) >= LONG_INPUT and _joined(task.text) in text
            if (is_long or is_whole) and not self._is_known(frozenset().union(*parts) - COMMON):
                yield Match(task, next(iter(parts.values())), sure=True)

    def _is_known(self, found: Collection[str]) -> bool:
        """Whether one `context` file, or one passage that people wrote, has all these words."""
        places = [self._passages_by_word.get(word, set()) for word in found]
        return bool(places and set.intersection(*sorted(places, key=len)))

    @cached_property
    def _passages_by_word(self) -> dict[str, set[int]]:
        passages = list(self._facts)
        for text in self._harness.values():
            lines = [line for line in text.splitlines() if line.strip() and line.strip() not in self._learned]
            passages += ["\n".join(lines[start : start + PASSAGE]) for start in range(0, len(lines), PASSAGE // 2)]
        return sets_by_key((word, number) for number, passage in enumerate(passages) for word in set(words(passage)))


def _joined(text: Sequence[str]) -> str:
    return f" {' '.join(text)} "


def _densest(keys: Sequence[Match | None]) -> list[Match]:
    """The stretch with a new phrase where keys most outnumber other phrases. Empty if chance could explain it."""
    best: list[Match] = []
    run: dict[Task, Match] = {}
    lead = most = 0
    for match in keys:
        if match is None:
            lead -= 1
        elif match.task not in run:
            run[match.task] = match
            lead += 1
        if lead <= 0:
            run, lead = {}, 0
        elif lead > most and any(each.phrase.new for each in run.values()):
            best, most = list(run.values()), lead
    return best if most >= max(SEVERAL, math.log(len(keys) + 1)) else []
