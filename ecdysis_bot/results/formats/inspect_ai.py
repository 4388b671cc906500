"""Inspect logs: `.json`, and `.eval`, which is a zip archive with a file for each sample."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

from msgspec import Raw, Struct, field

from ecdysis_bot.results.choices import Choices
from ecdysis_bot.results.document import Document
from ecdysis_bot.results.messages import closing, content, read_messages
from ecdysis_bot.results.problems import NotResults, at
from ecdysis_bot.results.sources import Source
from ecdysis_bot.results.trajectory import Trajectory
from ecdysis_bot.results.values import number, numbers, shown, task_name, text, total

_GRADES = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}


class _Dataset(Struct):
    sample_ids: list[Any] | None = None


class _Eval(Struct):
    task: str = ""
    task_id: str = ""
    task_args: dict[str, Any] = {}
    created: str = ""
    model: str = ""
    dataset: _Dataset = field(default_factory=_Dataset)


class _Problem(Struct):
    message: str = ""
    type: str = ""


class Header(Struct):
    eval: _Eval
    status: str = "started"
    error: _Problem | None = None


class _Score(Struct):
    value: Any = None
    answer: Any = None
    explanation: Any = None


class _Usage(Struct):
    total_cost: float | None = None


class _Sample(Struct):
    id: Any
    epoch: int = 1
    input: Any = None
    target: Any = None
    messages: list[Any] = []
    scores: dict[str, _Score] | None = None
    score: _Score | None = None
    """The first logs had a single one."""
    error: _Problem | None = None
    limit: _Problem | None = None
    model_usage: dict[str, _Usage] = {}
    total_time: float | None = None
    attachments: dict[str, Raw] = {}


class _Samples(Struct):
    samples: list[Raw] | None = None


def archive_header(source: Source) -> Header:
    # A log that was never finished has only the journal's copy.
    for name, document in chain(_unpacked(source, r"header\.json"), _unpacked(source, r"_journal/start\.json")):
        with at(name):
            return document.read(Header)
    raise NotResults("it is a zip archive, but no Inspect log. Unpack it, or save the results as CSV.")


def read_logs(logs: list[tuple[Source, Header]], choices: Choices) -> Iterator[Trajectory]:
    """A retry writes a new log that repeats the finished samples, so only a task's last log counts."""
    ordered = sorted(logs, key=lambda log: (log[1].status == "success", log[1].eval.created))
    latest = {header.eval.task_id or source.name: (source, header) for source, header in ordered}
    several = len({header.eval.task for _, header in logs}) > 1
    for source, header in latest.values():
        with at(source.name):
            yield from _read_log(source, header, f"{header.eval.task}:" if several else "", choices)


def _read_log(source: Source, header: Header, prefix: str, choices: Choices) -> Iterator[Trajectory]:
    suite = f"{header.eval.task}{text(header.eval.task_args or None)}"
    unseen = dict.fromkeys(map(task_name, header.eval.dataset.sample_ids or ()))
    for place, document, sample in _samples(source):
        with at(place):
            unseen.pop(name := task_name(sample.id), None)
            task = choices.task(prefix + name, suite)
            if choices.admits("provider", task, header.eval.model):
                yield _trajectory(task, document, sample, choices)
    if header.status != "success":
        reason = f"the eval ended with status {shown(header.status)}"
        reason += f": {shown(header.error.message, 200)}" if header.error else ""
        choices.note(f"{reason}. Samples that it never reached: {len(unseen)}.")
        if not choices.lenient:  # Otherwise the suite would just seem smaller.
            yield from (Trajectory(task_id=prefix + name, reward=None, error=reason) for name in unseen)


def _samples(source: Source) -> Iterator[tuple[str, Document, _Sample]]:
    if source.head.startswith(b"PK"):
        for name, document in _unpacked(source, r"samples/.*\.json"):
            with at(name):
                yield name, document, document.read(_Sample)
    else:
        document = Document.open(source)
        for position, raw in enumerate(document.read(_Samples).samples or (), 1):
            with at(place := f"sample {position}"):
                yield place, document, document.part(raw, _Sample)


def _unpacked(source: Source, pattern: str) -> Iterator[tuple[str, Document]]:
    from ecdysis_bot.results.archive import members  # Slow to import, and only this format needs it.

    return members(source, pattern)


def _trajectory(task: str, document: Document, sample: _Sample, choices: Choices) -> Trajectory:
    def resolved(value: Any) -> Any:
        """Long texts are stored once, and referred to."""
        if isinstance(value, str) and (raw := sample.attachments.get(value.removeprefix("attachment://"))):
            return document.part(raw, str)
        if isinstance(value, dict):
            return {key: resolved(item) for key, item in value.items()}
        return [resolved(item) for item in value] if isinstance(value, list) else value

    scores = sample.scores or ({"score": sample.score} if sample.score else {})
    values = _values(scores)
    messages = read_messages(resolved(sample.messages))
    given, output = resolved(sample.input), closing(messages)
    return Trajectory(
        task_id=task,
        reward=number(choices.score(values, task, choices.headline(values)), "the score"),
        trial=sample.epoch - 1,
        input="\n".join(m.content for m in read_messages(given)) if isinstance(given, list) else content(given),
        output=output,
        expected=" or ".join(map(text, sample.target)) if isinstance(sample.target, list) else text(sample.target),
        feedback="\n".join(filter(None, (_reason(score, output) for score in scores.values()))),
        messages=messages,
        reward_breakdown=numbers(values) if len(values) > 1 else {},
        termination_reason=f"{sample.limit.type}_limit" if sample.limit else "",
        error=sample.error.message if sample.error else "",
        cost=total(*(usage.total_cost for usage in sample.model_usage.values())),
        seconds=sample.total_time,
    )


def _values(scores: dict[str, _Score]) -> dict[str, Any]:
    """By the scorer's name. A scorer that gives several goes by their keys, with its name if it is not alone."""
    values: dict[str, Any] = {}
    for scorer, score in scores.items():
        if isinstance(score.value, dict):
            values |= {f"{scorer}.{key}" if len(scores) > 1 else key: value for key, value in score.value.items()}
        else:
            values[scorer] = score.value
    return {name: _GRADES.get(value, value) if isinstance(value, str) else value for name, value in values.items()}


def _reason(score: _Score, output: str) -> str:
    """Simple scorers repeat the output as their explanation, which says nothing."""
    explanation, answer = text(score.explanation).strip(), text(score.answer).strip()
    if explanation and explanation != output.strip():
        return explanation
    return f"Answer read as {shown(answer, 200)}" if answer and answer.lower() != output.strip().lower() else ""
