"""A review of results on their own, with no repository."""

from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path

from ecdysis_bot.budget import Budget
from ecdysis_bot.config import BudgetConfig, ModelConfig
from ecdysis_bot.errors import EcdysisError
from ecdysis_bot.evidence.digest import Digest
from ecdysis_bot.evidence.groups import group_failures
from ecdysis_bot.fdcr import review as fdcr
from ecdysis_bot.fdcr.spec import Review
from ecdysis_bot.fdcr.tasks import Case
from ecdysis_bot.files import File
from ecdysis_bot.llm.model import Model
from ecdysis_bot.results.pass_mark import Direction
from ecdysis_bot.results.trajectory import Trajectory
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
    digest = Digest(runs, analysis.groups, analysis.pass_mark, harness, scope=scope)
    if not digest.groups:
        raise EcdysisError(f"No run scored {analysis.pass_mark}, so there is nothing to review.")
    with ExitStack() as resources:
        reviewer = Model(model, Secrets.gather(None, Path.cwd()), Budget(BudgetConfig()), resources)
        reviewer.require_settings()
        return fdcr.review(reviewer, Case(digest.text, digest.complaint, digest.failing_tasks, list(harness)), passes)
