"""The tasks that models have seen, indexed by the words of their inputs and their answers."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from ecdysis_bot.common.index import lists_by_key, sets_by_key
from ecdysis_bot.common.pass_mark import PassMark
from ecdysis_bot.editor.guards.words import COMMON, Words, is_code, names, phrases, words
from ecdysis_bot.results.trajectory import Trajectory

RARE = 2
"""A word is rare if no more tasks than this have it."""
SHINGLE = 5
"""Quotations are found by runs of this many words."""
LONGEST_ANSWER = 8
MOST_PARTS = 6
MOST_CHARACTERS = 2000


@dataclass(frozen=True, eq=False)
class Task:
    id: str
    fails: bool
    input: Words
    """Without common words."""
    text: tuple[str, ...]
    names: Words
    answers: frozenset[Words]
    """Each is enough to give the answer away."""
    answer_names: Words


class TaskIndex:
    def __init__(self, runs: Sequence[Trajectory], pass_mark: PassMark) -> None:
        by_task = lists_by_key((run.task_id, run) for run in runs)
        feedbacks = {run.feedback[:MOST_CHARACTERS] for run in runs if run.feedback}
        counts = Counter(word for feedback in feedbacks for word in set(words(feedback)))
        wording = {word for word, count in counts.items() if count > max(1, len(feedbacks) / 2)}
        self.tasks = [_task(own, pass_mark, COMMON | wording) for own in by_task.values()]
        spread = Counter(word for task in self.tasks for word in task.input)
        self.boilerplate = {word for word, count in spread.items() if count > max(RARE, len(self.tasks) / 2)}
        """The words that most inputs have."""
        self._by_word = sets_by_key((word, task) for task in self.tasks for word in task.input)
        self._by_answer = sets_by_key((answer, task) for task in self.tasks for answer in task.answers)
        self._by_shingle = sets_by_key((shingle, task) for task in self.tasks for shingle in shingles(task.text))
        self._by_name = sets_by_key((name, task) for task in self.tasks for name in task.answer_names)
        usage = Counter(word for answer in self._by_answer for word in answer)
        self._answers = sets_by_key(
            (min(answer, key=lambda word: (usage[word], word)), answer) for answer in self._by_answer
        )
        answered = [task for task in self.tasks if task.answers]
        alone = sum(any(len(self._by_answer[answer]) == 1 for answer in task.answers) for task in answered)
        self._has_labels = alone < 0.6 * len(answered)

    def answers_in(self, found: Words) -> set[Words]:
        return {answer for word in found for answer in self._answers.get(word, ()) if answer <= found}

    def is_rare(self, word: str) -> bool:
        return 0 < len(self._by_word.get(word, ())) <= min(RARE, max(1, len(self.tasks) // 6))

    def identifies_a_task(self, name: str) -> bool:
        """Where tasks share answers only a code does, since an honest rule for a label may name a brand."""
        return is_code(name) or not self._has_labels

    def few_tasks_have(self, found: Words) -> bool:
        return len(set.intersection(*sorted((self._by_word[word] for word in found), key=len))) <= RARE

    def sharing(self, found: Iterable[str]) -> set[Task]:
        """The tasks with one of the rarest of these words, which a close match must have."""
        postings = sorted((self._by_word[word] for word in found if word in self._by_word), key=len)
        return set().union(*postings[:2], *(tasks for tasks in postings if len(tasks) <= RARE))

    def quoted_by(self, shingle: tuple[str, ...]) -> set[Task]:
        tasks = self._by_shingle.get(shingle, set())
        return tasks if len(tasks) <= RARE else set()

    def answered_by(self, name: str) -> set[Task]:
        """The task whose answer alone holds this name."""
        tasks = self._by_name.get(name, set())
        return tasks if len(tasks) == 1 and self.identifies_a_task(name) else set()


def shingles(text: Sequence[str]) -> Iterator[tuple[str, ...]]:
    return zip(*(text[start:] for start in range(SHINGLE)), strict=False)


def _task(runs: Sequence[Trajectory], pass_mark: PassMark, wording: Words) -> Task:
    first, failed = runs[0], [run for run in runs if pass_mark.fails(run.reward or 0)]
    question = first.input or next((message.content for message in first.messages if message.role == "user"), "")
    text = tuple(words(question := question[:MOST_CHARACTERS]))
    if first.expected:
        sources = [first.expected[:MOST_CHARACTERS]]
        expected = words(sources[0])
        answers = {frozenset(expected)} if len(expected) <= LONGEST_ANSWER else _parts(sources[0], COMMON)
    else:
        # Once a task passes, its answer is in the output and no longer in the feedback.
        sources = [_without_output(run) for run in failed]
        answers = {answer for source in sources for answer in _parts(source, wording)}
        for run in runs:
            if run not in failed and len(said := words(run.output[:MOST_CHARACTERS])) <= LONGEST_ANSWER:
                answers.add(frozenset(said))
                sources.append(run.output)
    answer_names = frozenset().union(*(names(f"is {source}") for source in sources))
    answers |= {frozenset([name]) for name in answer_names if is_code(name)}
    content = frozenset(text) - COMMON
    known = frozenset(answer - COMMON or answer for answer in answers if answer)
    return Task(first.task_id, bool(failed), content, text, names(question), known, answer_names)


def _without_output(run: Trajectory) -> str:
    """Feedback often quotes the wrong answer too."""
    feedback, output = run.feedback[:MOST_CHARACTERS], run.output.strip()
    return re.sub(rf"(?<!\w){re.escape(output)}(?!\w)", ";", feedback) if output and output in feedback else feedback


def _parts(text: str, wording: Words) -> set[Words]:
    """The short phrases and the numbers in a longer text, any of which may be the answer."""
    parts = [frozenset(words(part)) for phrase in phrases(text) for part in re.split(r", |\b(?:but|not|got)\b", phrase)]
    numbers = {frozenset([word]) for part in parts for word in part if word[0].isdigit()}
    short = {part - wording or part - COMMON for part in parts}
    if len(short) > MOST_PARTS:  # Long feedback is mostly general words, so only its names count.
        short = {frozenset([name]) for name in names(text) - wording}
    found = {part for part in short if 0 < len(part) <= LONGEST_ANSWER} | numbers
    return found or {frozenset(words(text)[-1:])}
