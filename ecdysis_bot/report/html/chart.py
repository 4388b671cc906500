"""Where things go in the charts. Every position is a percentage of the plot, so the browser can fit it to any width."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from ecdysis_bot.record.round import Round
from ecdysis_bot.report.wording import landed

Span = tuple[float, float]


@dataclass(frozen=True)
class Mark:
    """One round. A height is None where the round has no such score."""

    x: float
    base: float | None
    base_span: Span | None
    candidate: float | None
    candidate_span: Span | None


@dataclass(frozen=True)
class ScoreChart:
    marks: list[Mark]
    line: str
    """The base's score as SVG points. It steps up at each merge."""
    ticks: list[tuple[float, str]]
    """Heights and their labels."""


def score_chart(rounds: Sequence[Round]) -> ScoreChart:
    values = [s for record in rounds for s in (record.baseline_score, record.candidate_score) if s is not None]
    spans = [_spans(record) for record in rounds]
    ends = [end for pair in spans for span in pair if span for end in span]
    if all(0 <= value <= 1 for value in values):  # An interval may reach past what a score can be.
        ends = [min(1, max(0, end)) for end in ends]
    ticks = _ticks(values + ends)

    def y(value: float) -> float:
        return round(100 * min(1, max(0, (ticks[-1] - value) / (ticks[-1] - ticks[0]))), 2)

    def place(score: float | None, span: Span | None) -> tuple[float | None, Span | None]:
        return None if score is None else y(score), (y(span[1]), y(span[0])) if span else None

    digits = max(0, -math.floor(math.log10(ticks[1] - ticks[0]) + 1e-9))
    marks, line = [], []
    for index, (record, (base_span, candidate_span)) in enumerate(zip(rounds, spans, strict=True)):
        x = across(index, len(rounds))
        mark = Mark(x, *place(record.baseline_score, base_span), *place(record.candidate_score, candidate_span))
        marks.append(mark)
        heights = (mark.base, mark.candidate if landed(record) else None)
        line += [f"{x},{height}" for height in heights if height is not None]
    return ScoreChart(marks, " ".join(line), [(y(tick), f"{tick:.{digits}f}") for tick in ticks])


def across(index: int, rounds: int) -> float:
    return round(100 * (index + 0.5) / rounds, 3)


def numbered(rounds: int) -> list[tuple[float, int]]:
    """The rounds that get their number on the axis."""
    step = max(1, round(_step(rounds / 10)))
    return [(across(number - 1, rounds), number) for number in range(step, rounds + 1, step)]


def _spans(record: Round) -> tuple[Span | None, Span | None]:
    """The interval of the base's score, and that of the gain drawn from the base's score."""
    own = record.baseline.interval if record.baseline else None
    base = (own.low, own.high) if own else None
    verdict = record.verdict
    if not verdict or not verdict.gain or verdict.candidate_score is None:
        return base, None
    return base, (verdict.baseline_score + verdict.gain.low, verdict.baseline_score + verdict.gain.high)


def _ticks(values: Sequence[float]) -> list[float]:
    low, high = min(values, default=0), max(values, default=1)
    if high - low < 0.01:
        low, high = low - 0.1, max(high, min(high + 0.1, 1))
    step = _step((high - low) / 7)
    return [n * step for n in range(math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9) + 1)]


def _step(at_least: float) -> float:
    power = 10.0 ** math.floor(math.log10(at_least))
    return next(power * factor for factor in (1, 2, 5, 10) if power * factor >= at_least)
