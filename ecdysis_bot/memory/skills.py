"""Learned skills, kept in the harness as Agent Skills: one `ID/SKILL.md` each."""

import hashlib
import posixpath
import re
import unicodedata
from collections.abc import Iterable

import yaml

from ecdysis_bot.common.errors import UsageError
from ecdysis_bot.common.files import Changes, File, Files
from ecdysis_bot.common.frozen import Frozen
from ecdysis_bot.config import HarnessConfig
from ecdysis_bot.record.spec import Skill, Spec
from ecdysis_bot.report.text import one_line, printable
from ecdysis_bot.skill_loader import SKILL_FILE, split_skill

_LONGEST_ID, _LONGEST_DESCRIPTION = 64, 1024
_PROVENANCE = re.compile(rb"^metadata:\n  reason: .*\n  scope: .*\n  round: .*\n", re.MULTILINE)


class StoredSkill(Frozen):
    id: str
    description: str
    """When the skill applies."""
    instructions: str
    reason: str = ""
    scope: str = ""
    round: str = ""


def skill_changes(spec: Spec, harness: HarnessConfig, round_id: str, files: Files) -> Changes:
    """The files that add the spec's skills to a harness. There are none unless `[harness] skills` is set."""
    reason = "; ".join(spec.failure_patterns)
    skills = [_stored(skill, reason, harness.scope, round_id) for skill in spec.skills if skill.tip.strip()]
    return write_skills(skills, harness.skills, files) if harness.skills else {}


def write_skills(skills: Iterable[StoredSkill], folder: str, files: Files) -> Changes:
    """A skill replaces an older one of the same id, unless it says the same."""
    written = {skill_path(folder, skill.id): _render(skill) for skill in skills}
    return {
        path: file
        for path, file in written.items()
        if path not in files or without_provenance({path: files[path]}) != without_provenance({path: file})
    }


def read_skills(folder: str, files: Files) -> list[StoredSkill]:
    home = _normalized(folder)
    paths = (path for path, file in files.items() if file.is_plain and path.endswith(f"/{SKILL_FILE}"))
    return [_parse(path, files[path]) for path in sorted(paths) if _normalized(posixpath.join(path, "../..")) == home]


def without_provenance(changes: Changes) -> Changes:
    """The changes without where each skill came from, so that the same change from two rounds compares equal."""
    return {
        path: file.replace(content=_PROVENANCE.sub(b"", file.content)) if file and path.endswith(SKILL_FILE) else file
        for path, file in changes.items()
    }


def skill_path(folder: str, skill_id: str) -> str:
    return _normalized(f"{folder}/{safe_id(skill_id)}/{SKILL_FILE}")


def safe_id(name: str) -> str:
    """Lower-case letters, digits and single hyphens. A digest keeps apart the names that lose letters on the way."""
    letters = "".join(c for c in unicodedata.normalize("NFKD", name.lower()) if not unicodedata.combining(c))
    slug = "-".join(re.findall(r"[a-z0-9]+", letters))
    if 0 < len(slug) <= _LONGEST_ID and all(c.isascii() for c in letters if c.isalnum()):
        return slug
    digest = hashlib.sha256(name.encode(errors="replace")).hexdigest()[:8]
    return f"{slug[: _LONGEST_ID - 9].rstrip('-') or 'skill'}-{digest}"


def _normalized(path: str) -> str:
    return posixpath.normpath(path.strip("/"))


def _stored(skill: Skill, reason: str, scope: str, round_id: str) -> StoredSkill:
    title, when = one_line(skill.title or skill.id), one_line(skill.pattern)
    return StoredSkill(
        id=skill.id.strip() or title,
        description=f"{title}: {when}" if when else title,
        instructions="\n\n".join(filter(None, [f"# {title}", when and f"When: {when}", skill.tip.strip()])),
        reason=reason or when,
        scope=scope,
        round=round_id,
    )


def _render(skill: StoredSkill) -> File:
    name = safe_id(skill.id)
    header = {
        "name": name,
        "description": _field(skill.description, _LONGEST_DESCRIPTION) or name,
        "metadata": {"reason": _field(skill.reason, 300), "scope": _field(skill.scope), "round": _field(skill.round)},
    }
    front_matter = yaml.safe_dump(header, sort_keys=False, allow_unicode=True, width=float("inf"))
    return File(content=f"---\n{front_matter}---\n\n{printable(skill.instructions).strip()}\n".encode())


def _field(text: str, limit: int | None = None) -> str:
    # Some readers end the front matter at the first three hyphens, wherever they stand.
    return one_line(re.sub(r"-{3,}", "--", printable(text)), limit)


def _parse(path: str, file: File) -> StoredSkill:
    front_matter, instructions = split_skill(file.content.decode("utf-8-sig", errors="replace"))
    try:
        header = yaml.load(front_matter, yaml.BaseLoader) or {}  # BaseLoader reads every value as text.
        return StoredSkill.model_validate(
            {
                **header.get("metadata", {}),
                "id": posixpath.basename(posixpath.dirname(path)),
                "description": header.get("description", ""),
                "instructions": instructions,
            }
        )
    except (yaml.YAMLError, AttributeError, TypeError, ValueError):
        raise UsageError(
            f"{path} does not start with valid Agent Skills front matter. Correct it and commit it."
        ) from None
