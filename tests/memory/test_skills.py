import shutil
import subprocess
import sys

import pytest
import skills_ref

from ecdysis_bot import skill_loader
from ecdysis_bot.common.errors import UsageError
from ecdysis_bot.common.files import File
from ecdysis_bot.config import HarnessConfig
from ecdysis_bot.memory.skills import read_skills, safe_id, skill_changes, without_provenance, write_skills
from ecdysis_bot.record.spec import Skill
from tests.report.records import HOSTILE, spec

HARNESS = HarnessConfig(editable=("agent/**",), skills="agent/skills/", scope="airline support")


def learn(round_id="r1", files=None, **fields):
    skill = Skill(**{"id": "fares", "title": "Fares", "pattern": "A refund is due", "tip": "Read the fare."} | fields)
    return skill_changes(spec(skills=(skill,)), HARNESS, round_id, files or {})


def put(changes, folder):
    for path, file in changes.items():
        (folder / path).parent.mkdir(parents=True)
        (folder / path).write_bytes(file.content)


@pytest.mark.parametrize(
    "text", ["Check_Fare Class", "../../.git/hooks", "退款", "-", "x" * 2000, "123", "a\n---\nname: b", HOSTILE]
)
def test_any_skill_is_valid_by_the_reference_validator(text, tmp_path):
    changes = learn(id=text, title=text, pattern=text, tip=text)
    put(changes, tmp_path)
    (folder,) = (tmp_path / "agent/skills").iterdir()
    assert skills_ref.validate(folder) == []
    assert skills_ref.read_properties(folder).metadata == {
        "reason": "Basic fares are refunded",
        "scope": "airline support",
        "round": "r1",
    }
    assert write_skills(read_skills("agent/skills", changes), "agent/skills", {}) == changes


def test_ids_that_lose_letters_stay_apart():
    assert safe_id("Vérifier_le Tarif!") == "verifier-le-tarif"
    assert len({safe_id(name) for name in ("退款", "改签", "x" * 70 + "a", "x" * 70 + "b")}) == 4


def test_a_newer_skill_replaces_an_older_one_unless_it_says_the_same():
    old = learn()
    (skill,) = read_skills("agent/skills", {**old, **learn("r2", old, id="Fares", tip="Ask first.")})
    assert (skill.round, skill.instructions) == ("r2", "# Fares\n\nWhen: A refund is due\n\nAsk first.")
    assert learn("r2", old) == {}


def test_the_round_does_not_make_a_repeated_skill_look_new():
    assert learn("r1") != learn("r2")
    assert without_provenance(learn("r1")) == without_provenance(learn("r2"))
    assert without_provenance(learn(tip="a\n  round: up")) != without_provenance(learn(tip="a\n  round: down"))


def test_nothing_is_written_without_a_skills_folder():
    skills = (Skill(id="a", title="a", pattern="a", tip="a"),)
    assert skill_changes(spec(skills=skills), HARNESS.replace(skills=None), "r1", {}) == {}


@pytest.mark.parametrize("header", ["name: [", "- a list", "metadata: text"])
def test_a_broken_skill_is_named(header):
    with pytest.raises(UsageError, match=r"s/a/SKILL\.md"):
        read_skills("s", {"s/a/SKILL.md": File(content=f"---\n{header}\n---\nx".encode())})


def test_the_loader_works_as_a_lone_file_without_the_bot(tmp_path):
    put({**learn(id="b", tip="Second."), **learn(id="a", tip="First.\n---\nStill first.")}, tmp_path)
    shutil.copy(skill_loader.__file__, tmp_path)
    code = "from skill_loader import load_skills; print(load_skills('agent/skills') + load_skills('missing'))"
    text = subprocess.check_output([sys.executable, "-S", "-c", code], cwd=tmp_path, text=True)
    heading = "# Fares\n\nWhen: A refund is due\n\n"
    assert text == f"{heading}First.\n---\nStill first.\n\n{heading}Second.\n"
