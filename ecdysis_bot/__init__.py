"""ecdysis-bot improves an LLM agent's harness from its failed runs. The names here are its Python API."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ecdysis_bot.api.project import Project as Project
    from ecdysis_bot.api.review import review as review
    from ecdysis_bot.common.errors import EcdysisError as EcdysisError
    from ecdysis_bot.config import ModelConfig as ModelConfig
    from ecdysis_bot.gate.verdict import Verdict as Verdict
    from ecdysis_bot.record.round import Round as Round
    from ecdysis_bot.record.spec import Review as Review
    from ecdysis_bot.record.spec import Spec as Spec
    from ecdysis_bot.results.groups.analysis import Analysis as Analysis
    from ecdysis_bot.results.groups.analysis import group_failures as group_failures
    from ecdysis_bot.results.read import read_results as read_results
    from ecdysis_bot.results.trajectory import Trajectory as Trajectory
    from ecdysis_bot.skill_loader import load_skills as load_skills

# Imported on first use, so that `--help` and a harness that only loads skills start at once.
_HOMES = {
    "Analysis": "results.groups.analysis",
    "EcdysisError": "common.errors",
    "ModelConfig": "config",
    "Project": "api.project",
    "Review": "record.spec",
    "Round": "record.round",
    "Spec": "record.spec",
    "Trajectory": "results.trajectory",
    "Verdict": "gate.verdict",
    "group_failures": "results.groups.analysis",
    "load_skills": "skill_loader",
    "read_results": "results.read",
    "review": "api.review",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'ecdysis_bot' has no attribute {name!r}")
    return getattr(import_module(f"ecdysis_bot.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return list(_HOMES)
