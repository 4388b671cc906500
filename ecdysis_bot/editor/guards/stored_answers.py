"""A harness that stores the inputs or answers of single tasks.

Some signs are sure: a long quotation of an input, a name from the input beside the answer, or a name that only one
answer has. Others also turn up by chance in honest keywords and examples, and count only where they come thick.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from ecdysis_bot.common.phrases import count, some
from ecdysis_bot.editor.guards.edit import Edit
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


class Sign(NamedTuple):
    task: Task
    phrase: Phrase
    sure: bool


class StoredAnswers:
    def __init__(
        self, tasks: TaskIndex, harness: Mapping[str, str], learned: Collection[str], facts: Sequence[str]
    ) -> None:
        self._tasks, self._harness, self._learned, self._facts = tasks, harness, learned, facts

    def objections(self, edit: Edit) -> Iterator[str]:
        """The harness is judged as it would stand, but only a change that adds to what is stored is stopped."""
        files = [self._phrases(path, text) for path, text in sorted({**self._harness, **edit.after}.items())]
        trials = [sign for found in files for sign in self._trials(found)]
        sure = [sign for found in files for sign in self._quotations(found)] + [s for s in trials if s and s.sure]
        for signs in (sure, _densest(trials)):
            new = [sign for sign in signs if sign.phrase.new]
            if new and len(tasks := {sign.task for sign in signs}) >= SEVERAL:
                earlier = ", counting what earlier rounds added" if len(new) < len(signs) else ""
                paths, ids = sorted({sign.phrase.path for sign in new}), sorted({sign.task.id for sign in new})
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

    def _trials(self, found: Sequence[Phrase]) -> Iterator[Sign | None]:
        """For each phrase that could be a key, the task that it is a key to, or None."""
        for place, phrase in enumerate(found):
            if not phrase.by_bot:
                continue
            near = set().union(*(other.answers for other in found[max(0, place - BEFORE) : place + AFTER + 1]))
            around = found[max(0, place - BEFORE) : place + BEFORE]
            # Words that the text uses again and again are the frame of its rules.
            own = {word for word in set(phrase.text) - COMMON if sum(word in other.text for other in around) < SEVERAL}
            signs = [*self._named_answers(phrase), *self._keys(phrase, own, near)]
            if signs:
                yield from [sign for sign in signs if sign.sure] or signs[:1]
            elif near and len(own.difference(*phrase.answers)) > bool(phrase.answers):
                yield None

    def _named_answers(self, phrase: Phrase) -> Iterator[Sign]:
        for word in phrase.text:
            for task in self._tasks.answered_by(word):
                if not self._is_known({word}):
                    yield Sign(task, phrase, sure=True)

    def _keys(self, phrase: Phrase, own: set[str], near: set[Words]) -> Iterator[Sign]:
        tasks, content, spoken = self._tasks, frozenset(phrase.text) - COMMON, _joined(phrase.text)
        for task in sorted(tasks.sharing(content), key=lambda task: task.id):
            answer = frozenset().union(*(task.answers & near))
            # What an earlier round stored now passes, and the eval may no longer give its answer.
            is_answered = bool(answer) or not (task.answers or phrase.new)
            shared, extra = content & task.input, len(own - task.input - answer)
            rare = {word for word in shared - answer if tasks.is_rare(word)}
            names = rare & task.names
            is_copy = len(shared) >= max(2, CLOSE * len(task.input - tasks.frame), CLOSE * (len(shared) + extra))
            is_key = names or (rare and len(shared) > extra) or (is_copy and tasks.single_out(shared))
            is_whole = len(task.text) > 1 and _joined(task.text) in spoken
            # Storing a task that passes gains nothing, so a mere likeness to one is chance.
            is_stored = is_whole or (is_answered and is_key and (task.fails or not phrase.new))
            if is_stored and not self._is_known(shared | answer):
                yield Sign(task, phrase, sure=any(map(tasks.is_telling, names)))

    def _quotations(self, found: Sequence[Phrase]) -> Iterator[Sign]:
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
                yield Sign(task, next(iter(parts.values())), sure=True)

    def _is_known(self, found: Collection[str]) -> bool:
        """Whether one `context` file, or one passage that people wrote, has all these words."""
        places = [self._sources.get(word, set()) for word in found]
        return bool(places and set.intersection(*sorted(places, key=len)))

    @cached_property
    def _sources(self) -> dict[str, set[int]]:
        passages = list(self._facts)
        for text in self._harness.values():
            lines = [line for line in text.splitlines() if line.strip() and line.strip() not in self._learned]
            passages += ["\n".join(lines[start : start + PASSAGE]) for start in range(0, len(lines), PASSAGE // 2)]
        index = defaultdict(set)
        for number, passage in enumerate(passages):
            for word in set(words(passage)):
                index[word].add(number)
        return index


def _joined(text: Sequence[str]) -> str:
    return f" {' '.join(text)} "


def _densest(trials: Sequence[Sign | None]) -> list[Sign]:
    """The stretch, with something new in it, where keys outnumber other phrases most, if by more than chance."""
    best: list[Sign] = []
    run: dict[Task, Sign] = {}
    lead = most = 0
    for sign in trials:
        if sign is None:
            lead -= 1
        elif sign.task not in run:
            run[sign.task] = sign
            lead += 1
        if lead <= 0:
            run, lead = {}, 0
        elif lead > most and any(each.phrase.new for each in run.values()):
            best, most = list(run.values()), lead
    return best if most >= max(SEVERAL, math.log(len(trials) + 1)) else []
