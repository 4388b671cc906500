"""Skills in real harnesses: learned, loaded, reverted, exported and imported. The model is scripted."""

import json
from pathlib import Path

import pytest

from ecdysis_bot import skill_loader
from ecdysis_bot.api.skills import export_skills, import_skills, list_skills
from ecdysis_bot.common.errors import UsageError
from ecdysis_bot.memory.bundle import parse_bundle
from tests.support.harness import Harness
from tests.support.model_server import spec

AGENT = """\
from skill_loader import load_skills


def solve(kind):
    return float(kind == "alpha" or kind in load_skills("agent/skills"))
"""


def loading_skills(harness, scope="Sorting requests"):
    harness.write({"agent/agent.py": AGENT, "skill_loader.py": Path(skill_loader.__file__).read_text()})
    harness.configure(harness={"skills": "agent/skills", "scope": scope})
    return harness


def propose(model, tip):
    skill = {"id": "Second Kind", "title": "The second kind", "pattern": "A request is unusual", "tip": tip}
    model.script("moderator", spec(skills=[skill]) | {"proposed_changes": []})


def bundle(scope="sorting  requests", **fields):
    skill = {"id": "kinds", "description": "Kinds", "instructions": "Mind beta."} | fields
    return parse_bundle(json.dumps({"scope": scope, "skills": [skill]}).encode(), "bundle.json")


def answer(harness):
    with harness.project() as project:
        return next(project.run(["task-05"])).output


def test_a_skill_changes_the_answer_and_is_reverted_with_its_round(harness, model):
    assert answer(loading_skills(harness)) == "no idea"
    propose(model, "Mind beta.")
    record = harness.round()
    assert (record.status, record.files) == ("merged", ("agent/skills/second-kind/SKILL.md",))
    assert answer(harness) == "done"
    harness.git("revert", "--no-edit", record.merged)
    assert answer(harness) == "no idea"
    propose(model, "Mind beta.")
    assert "reverted" in harness.round().reason


def test_skills_travel_to_another_harness_by_the_command_line(harness, model, tmp_path):
    propose(model, "Mind beta.")
    learned = loading_skills(harness).round()
    file = tmp_path / "skills.json"
    assert harness.cli("skills", "export", "--output", file).exit_code == 0
    other = loading_skills(Harness(tmp_path / "other", model.url))
    model.requests.clear()
    (imported,) = other.cli("skills", "import", file, "--json").lines
    assert (imported["status"], answer(other), model.requests) == ("merged", "done", [])
    assert other.cli("skills", "list").stdout.splitlines()[1].split()[:2] == ["second-kind", learned.id]
    with other.project() as project:
        assert import_skills(project, parse_bundle(file.read_bytes(), "")) is None
        with pytest.raises(UsageError, match="no skill `third-kind`"):
            export_skills(project, ["third-kind"])


def test_an_import_that_does_not_help_is_rejected(harness):
    head = loading_skills(harness).head
    with harness.project() as project:
        assert import_skills(project, bundle(instructions="Be polite.")).status == "rejected"
    assert harness.head == head


def test_another_scope_needs_the_flag_and_an_id_cannot_leave_the_folder(harness):
    foreign = bundle("Banking", id="../../eval.py")
    with loading_skills(harness).project() as project:
        with pytest.raises(UsageError, match=r"Banking.*Sorting requests.*--any-scope"):
            import_skills(project, foreign)
        assert harness.rounds() == []
        record = import_skills(project, foreign, any_scope=True)
    assert (record.status, record.files) == ("merged", ("agent/skills/eval-py/SKILL.md",))


def test_a_harness_without_a_skills_folder_is_told_how_to_get_one(harness):
    with harness.project() as project, pytest.raises(UsageError, match='skills = "agent/skills"'):
        list_skills(project)


@pytest.mark.parametrize(
    "content", [b"", b"\xff", b"[]", b'{"scope": "", "skills": [{}]}', b'{"version": 2, "scope": "", "skills": []}']
)
def test_a_bad_bundle_gets_one_message(content):
    with pytest.raises(UsageError, match=r"^b\.json is not a skills bundle"):
        parse_bundle(content, "b.json")
