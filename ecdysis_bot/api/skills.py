"""Listing a harness's skills, and carrying them to another."""

from collections.abc import Collection

from ecdysis_bot.api.project import Project
from ecdysis_bot.common.errors import UsageError
from ecdysis_bot.common.files import Files
from ecdysis_bot.config import CONFIG_NAME
from ecdysis_bot.memory.bundle import Bundle
from ecdysis_bot.memory.skills import StoredSkill, read_skills, safe_id, skill_path, write_skills
from ecdysis_bot.record.round import Round
from ecdysis_bot.record.spec import ProposedChange, Spec
from ecdysis_bot.report.text import one_line


def list_skills(project: Project) -> list[StoredSkill]:
    """The skills that are committed on the project's base."""
    return read_skills(_folder(project), _files(project))


def export_skills(project: Project, ids: Collection[str] = ()) -> Bundle:
    """The skills with these ids, or all of them."""
    skills = [skill for skill in list_skills(project) if skill.id in ids or not ids]
    if unknown := sorted(set(ids) - {skill.id for skill in skills}):
        raise UsageError(f"There is no skill `{unknown[0]}`. `ecdysis-bot skills list` lists their ids.")
    return project.secrets.scrub_model(Bundle(scope=project.config.harness.scope, skills=tuple(skills)))


def import_skills(project: Project, bundle: Bundle, any_scope: bool = False) -> Round | None:
    """Judge the bundle's skills as one candidate. None if the harness has them all already."""
    folder = _folder(project)
    if not any_scope:
        bundle.check_scope(project.config.harness.scope)
    changes = write_skills(bundle.skills, folder, _files(project))
    by_path = {skill_path(folder, skill.id): skill for skill in bundle.skills}
    proposals = tuple(
        ProposedChange(
            component=path,
            description=f"Import the skill {safe_id(skill.id)}. {one_line(skill.description, 300)}",
            rationale=one_line(skill.reason, 300),
        )
        for path, skill in by_path.items()
        if path in changes
    )
    return project.try_changes(changes, Spec(proposed_changes=proposals)) if changes else None


def _folder(project: Project) -> str:
    if folder := project.config.harness.skills:
        return folder
    raise UsageError(
        f'This harness has no skills folder. Name one inside `editable`, such as skills = "agent/skills" under '
        f"[harness] in {CONFIG_NAME}, and commit it."
    )


def _files(project: Project) -> Files:
    return project.repository.files(project.base_commit, project.config.harness.editable)
