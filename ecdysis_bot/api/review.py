"""A review of results on their own, with no repository."""

from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from ecdysis_bot.agent.loop import Limits
from ecdysis_bot.agent.sources import Sources
from ecdysis_bot.budget import Budget
from ecdysis_bot.common.errors import EcdysisError
from ecdysis_bot.common.files import File
from ecdysis_bot.common.pass_mark import Direction
from ecdysis_bot.config import BudgetConfig, ModelConfig, ReviewConfig
from ecdysis_bot.editor.small_model import is_small, roles_for
from ecdysis_bot.llm.model import Model
from ecdysis_bot.record.spec import Review
from ecdysis_bot.results.groups.analysis import group_failures
from ecdysis_bot.results.trajectory import Trajectory
from ecdysis_bot.reviewer import fdcr
from ecdysis_bot.reviewer.brief import signature_groups
from ecdysis_bot.reviewer.causes import group_by_cause
from ecdysis_bot.reviewer.diagnosis import diagnose
from ecdysis_bot.reviewer.diagnosis_cache import DiagnosisCache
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
    mark = group_failures(runs, threshold, direction).pass_mark
    secrets, roles, settings = Secrets.gather(None, Path.cwd()), roles_for(model), ReviewConfig()
    texts = {path: secrets.scrub(text) for path, text in (files or {}).items()}
    runs = [secrets.scrub_model(run) for run in runs]
    brief = roles.brief_type(runs, signature_groups(runs, mark), mark, texts, scope=scope)
    if not brief.groups:
        raise EcdysisError(f"No run scored {mark}, so there is nothing to review.")
    with ExitStack() as resources:
        reviewer = Model(model, secrets, Budget(BudgetConfig()), resources)
        reviewer.require_settings()
        reader = reviewer.for_part("diagnosis")
        if not (is_small(model) or is_small(reader.config)):
            diagnoses = diagnose(reader, brief, DiagnosisCache(None, model.name, texts))
            brief = replace(brief, diagnoses=diagnoses, groups=group_by_cause(reader, diagnoses, brief.groups))
        sources = brief.offered(Sources(files=harness, scrub=secrets.scrub))
        outcome = fdcr.review(reviewer, roles(brief, sources, Limits(settings.max_steps, settings.max_usd)), passes)
    return outcome.replace(groups=tuple(brief.groups), diagnoses=tuple(brief.diagnoses))
