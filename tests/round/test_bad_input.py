"""One message that names the cause and the fix, and nothing lost."""

import pytest

from ecdysis_bot import Project
from ecdysis_bot.common.errors import UsageError
from ecdysis_bot.config import parse_config
from tests.conftest import NOBODY_LISTENS
from tests.support.model_server import Raw, failure

VALID = '[harness]\neditable = ["agent/**"]\n[collector]\ncommand = "eval"\n[model]\nname = "m"\n'


def test_not_a_repository(harness, tmp_path):
    ran = harness.cli("round", cwd=tmp_path)
    assert (ran.exit_code, ran.stdout) == (2, "")
    assert "not a git repository" in ran.stderr and len(ran.stderr.splitlines()) == 1


def test_a_missing_and_an_uncommitted_config(harness):
    config = harness.read("ecdysis.toml")
    harness.commit({"ecdysis.toml": None})
    with pytest.raises(UsageError, match=r"no ecdysis\.toml.*ecdysis-bot init"):
        harness.round()
    harness.write({"ecdysis.toml": config})
    with pytest.raises(UsageError, match=r"not committed.*git add"):
        harness.round()


def test_a_repository_without_commits(harness, tmp_path):
    harness.git("init", "--quiet", str(tmp_path / "new"))
    with pytest.raises(UsageError, match="no commits"), Project(tmp_path / "new") as project:
        project.round()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (VALID.replace("editable", "editible"), r"`harness\.editible`.*nearest.*`harness\.editable`"),
        (VALID + "[gates]\n", "nearest known one is `gate`"),
        (VALID + "passes = 3\n", r"nearest known one is `review\.passes`"),
        (VALID.replace('["agent/**"]', '"agent/**"'), r'must be a list, such as \["agent/\*\*"\]'),
        (VALID.partition("[model]")[0], r"`model\.name` is required"),
        (VALID + '[gate]\nrule = "lax"\n', "'confident' or 'strict'"),
        (VALID + "[review]\npasses = 0\n", r"`review\.passes` is 0"),
        (VALID + '[tasks]\ntrain = [1]\ntest = ["1"]\n', "both train and test"),
        (VALID.replace("[collector]", 'skills = "lore"\n[collector]'), "skills must be inside editable"),
        (VALID + "name\n", "not valid TOML.*line 7"),
    ],
)
def test_a_mistyped_config(text, message):
    with pytest.raises(UsageError, match=message):
        parse_config(text.encode())


def test_a_config_saved_on_windows_reads_the_same():
    assert parse_config(VALID.replace("\n", "\r\n").encode("utf-8-sig")) == parse_config(VALID.encode())


def test_a_wrong_key_loses_no_rollout(harness, model, monkeypatch):
    harness.configure(gate={"rule": "strict"})
    monkeypatch.setenv("OPENAI_API_KEY", "sk-wrong-5c0e77ab19d2")
    model.script("analyst", failure(401, "Incorrect API key provided: sk-wrong-5c0e77ab19d2."))
    ran = harness.cli("round", "--json")
    assert (ran.exit_code, ran.lines[0]["status"]) == (1, "error")
    assert "OPENAI_API_KEY was refused" in ran.stderr and "sk-wrong" not in ran.stderr + ran.stdout

    record = harness.round()
    assert (record.id, record.status, record.usage.rollouts) == (ran.lines[0]["id"], "merged", 36)


def test_a_missing_key_and_an_unknown_price_are_found_before_any_rollout(harness, monkeypatch):
    harness.configure(model={"price": None}, budget={"usd": 5})
    with pytest.raises(UsageError, match="price = "):
        harness.round()
    monkeypatch.delenv("OPENAI_BASE_URL")
    harness.configure(model={"base_url": None}, budget={"usd": None})
    with pytest.raises(UsageError, match="OPENAI_API_KEY is not set"), harness.project() as project:
        project.runners.model.require_settings()
    assert harness.rounds() == []


def test_an_unreachable_server(harness):
    harness.configure(model={"base_url": NOBODY_LISTENS})
    record = harness.round()
    assert record.status == "error" and NOBODY_LISTENS in record.reason and "base_url" in record.reason


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (failure(429, "You exceeded your quota.", code="insufficient_quota"), "quota is used up"),
        (failure(404, "No such model."), "`name`"),
        (Raw(200, {"error": {"code": 402, "message": "No credits."}}, {}), "quota is used up"),
        (Raw(200, "<html>Log in</html>"), "/v1"),
    ],
)
def test_a_server_that_will_not_answer_stops_the_training_at_once(harness, model, reply, words):
    model.fallback = reply
    with harness.project() as project:
        (record,) = project.train(3)
    assert (record.status, len(model.requests)) == ("error", 1)
    assert words in record.reason


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("echo last words >&2; exit 3", ["last words", "3"]),
        ("echo last words; sleep 60", ["last words", "timeout"]),
        ("echo last words", ["last words", "ECDYSIS_OUTPUT"]),
    ],
    ids=["crashes", "hangs", "writes nothing"],
)
def test_a_broken_collector(harness, model, command, words):
    base = harness.configure(collector={"command": command, "timeout": 2 if "sleep" in command else 60})
    record = harness.round()
    assert (record.status, harness.head, model.requests) == ("error", base, [])
    assert all(word in record.reason for word in words), record.reason


def test_a_branch_in_the_way_of_the_bots_own(harness):
    harness.git("switch", "--quiet", "-c", "ecdysis")
    with pytest.raises(UsageError, match="git branch -m"):
        harness.round()


def test_a_password_that_is_part_of_a_task_id(harness, monkeypatch):
    monkeypatch.setenv("DATABASE_PASSWORD", "airline")
    with pytest.raises(UsageError, match="not an ordinary word"):
        harness.round(collector=lambda *_: [{"task_id": "airline-01", "reward": 0}])


def test_a_spec_that_always_breaks_the_editor_is_given_up(harness):
    harness.configure(editor={"command": "exit 1"})
    tries = [harness.round() for _ in range(3)]
    assert [(record.status, record.finished) for record in tries] == [("error", False)] * 2 + [("error", True)]
    assert len(harness.rounds()) == 1
