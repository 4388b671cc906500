"""A review of results on their own, with no repository."""

from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path

from ecdysis_bot.budget import Budget
from ecdysis_bot.common.errors import EcdysisError
from ecdysis_bot.common.files import File
from ecdysis_bot.common.pass_mark import Direction
from ecdysis_bot.config import BudgetConfig, ModelConfig
from ecdysis_bot.editor.small_model import roles_for
from ecdysis_bot.llm.model import Model
from ecdysis_bot.record.spec import Review
from ecdysis_bot.results.groups.analysis import group_failures
from ecdysis_bot.results.trajectory import Trajectory
from ecdysis_bot.reviewer import fdcr
from ecdysis_bot.reviewer.brief import Brief
from ecdysis_bot.reviewer.roles import ReviewInput
from ecdysis_bot.secrets import Secrets


def review(
    trajectories: Iterable[Trajectory],
    model: ModelConfig,
    *,
    files: Mapping[str, str] | None = None,
    scope: str = "",
    passes: int = 2,
    threshold: float | None = None,
    direction: Direction = "higher",
) -> Review:
    """Have the four roles study the failures and write a spec. `files` maps the harness's paths to their text."""
    runs = list(trajectories)
    harness = {path: File(content=text.encode()) for path, text in (files or {}).items()}
    analysis = group_failures(runs, threshold, direction)
    brief = Brief(runs, analysis.groups, analysis.pass_mark, harness, scope=scope)
    if not brief.groups:
        raise EcdysisError(f"No run scored {analysis.pass_mark}, so there is nothing to review.")
    with ExitStack() as resources:
        reviewer = Model(model, Secrets.gather(None, Path.cwd()), Budget(BudgetConfig()), resources)
        reviewer.require_settings()
        given = ReviewInput(brief.text, brief.complaint, brief.failing_tasks, list(harness))
        return fdcr.review(reviewer, roles_for(model)(given), passes)
