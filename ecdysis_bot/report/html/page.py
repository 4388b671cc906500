"""Fills the report's templates. The page has no script, and its policy lets it load nothing."""

import base64
import hashlib
from collections import Counter
from collections.abc import Callable, Sequence
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined

from ecdysis_bot.budget import Usage
from ecdysis_bot.record.round import Round, now
from ecdysis_bot.report import wording
from ecdysis_bot.report.html import chart
from ecdysis_bot.report.html.grid import task_grid
from ecdysis_bot.report.text import one_line, printable

DIFF_LINES = 1500


def render_page(name: str, rounds: Sequence[Round], diff_of: Callable[[Round], str]) -> str:
    """`rounds` come oldest first."""
    templates = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    style = files(__package__).joinpath("templates/style.css").read_text(encoding="utf-8")
    page = templates.get_template("page.html").render(
        name=name,
        made=now(),
        style=style,
        style_hash=base64.b64encode(hashlib.sha256(style.encode()).digest()).decode(),
        rounds=rounds,
        outcomes=Counter(map(wording.outcome, rounds)),
        usage=sum((record.usage for record in rounds), Usage()),
        scores=chart.score_chart(rounds),
        costs=_costs(rounds),
        grid=task_grid(rounds),
        diff_lines=lambda record: _diff_lines(diff_of(record)),
        diff_limit=DIFF_LINES,
        chart=chart,
        wording=wording,
        one_line=one_line,
    )
    return printable(page)


def _costs(rounds: Sequence[Round]) -> dict[str, list[float]]:
    measures: dict[str, list[float]] = {
        "Rollouts": [record.usage.rollouts for record in rounds],
        "Model tokens": [record.usage.input_tokens + record.usage.output_tokens for record in rounds],
        "Known dollars": [record.usage.usd for record in rounds],
    }
    return {name: values for name, values in measures.items() if any(values)}


def _diff_lines(diff: str) -> list[tuple[str, str]]:
    """Each line with its kind. Between `diff --git` and the first hunk, `+++` and `---` are headers."""
    lines, in_header = [], False
    for line in diff.rstrip("\n").split("\n") if diff else ():
        in_header = line.startswith("diff --git") or (in_header and not line.startswith("@@"))
        if not in_header:
            lines.append(({"+": "added", "-": "removed", "@": "hunk"}.get(line[:1], "same"), line))
        elif not line.startswith(("index ", "--- ", "+++ ")):
            lines.append(("file", line))
    return lines
