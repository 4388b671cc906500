"""The history as text: one round, or all of them as a page. None of it needs a model or a config."""

from typing import Any

from ecdysis_bot.api.project import Project
from ecdysis_bot.common.errors import UsageError
from ecdysis_bot.record.round import Round
from ecdysis_bot.repo.repository import GitError
from ecdysis_bot.report import markdown, terminal
from ecdysis_bot.report.summary_json import as_json


def html_report(project: Project) -> str:
    from ecdysis_bot.report.html.page import render_page

    repository = project.repository
    name = "/".join(filter(None, [repository.root.name, repository.folder]))
    return render_page(name, list(project.rounds())[::-1], lambda record: round_diff(project, record))


def round_text(project: Project, record: Round) -> str:
    return terminal.full_text(record, round_diff(project, record))


def round_markdown(project: Project, record: Round) -> str:
    return markdown.review(record, round_diff(project, record))


def round_json(project: Project, record: Round) -> dict[str, Any]:
    return as_json(record) | record.model_dump(mode="json", exclude={"batches"}) | {"diff": round_diff(project, record)}


def find_round(project: Project, name: str | None = None) -> Round:
    """By its id, or by a start or end of it that no other round shares. None is the latest."""
    wanted = project.history.get(name).id if name else None
    for record in project.rounds():
        if wanted in (None, record.id):
            return record
    raise UsageError(terminal.NO_ROUNDS)


def round_diff(project: Project, record: Round) -> str:
    """The candidate's change, or "" if there is none or this clone lacks its commits."""
    try:
        diff = project.repository.diff(record.base, record.candidate) if record.candidate else ""
    except GitError:
        return ""
    return project.scrub(diff)  # The guards read only the added lines.
