from ecdysis_bot import Trajectory
from ecdysis_bot.agent.sources import Sources
from ecdysis_bot.common.files import File
from ecdysis_bot.editor.folder import EditFolder
from ecdysis_bot.editor.protocol import EditJob
from tests.support.model_server import spec


def test_it_gets_the_brief_and_only_the_harness_and_its_litter_is_left_out(harness, model):
    script = """
        cmp - "$ECDYSIS_SPEC" && grep -q 'Name the second kind' "$ECDYSIS_SPEC" || exit
        grep -q overlooked "$ECDYSIS_SPEC" || exit
        git rev-parse 2>/dev/null && exit
        files=$(find . -type f | sort); echo "beta" $files > agent/seen.md
        git init -q; touch .aider.chat.history.md; rm agent/spare.txt; exit 1
    """
    harness.commit({"agent/spare.txt": "Unused."})
    harness.configure(harness={"context": ["README.md"]}, editor={"command": script})
    model.script("moderator", spec("Name the second kind."))
    record = harness.round()
    assert (record.status, record.files) == ("merged", ("agent/seen.md", "agent/spare.txt")), record.reason
    assert harness.read("agent/seen.md") == "beta ./README.md ./agent/agent.py ./agent/prompt.md ./agent/spare.txt\n"
    assert not model.asked("editor")


def test_no_change_a_timeout_and_a_missing_program(harness):
    for command, status, word in [
        ("echo Nothing to do", "no_candidate", "Nothing to do"),
        ("echo beta >> agent/prompt.md; sleep 60", "no_candidate", "timeout"),
        ("no-such-editor", "error", "not found"),
    ]:
        harness.configure(editor={"command": command, "timeout": 1 if "sleep" in command else 60})
        record = harness.round()
        assert record.status == status and word in record.reason


def test_a_harness_may_live_in_a_coding_agents_folder(tmp_path):
    folder = EditFolder(tmp_path / "harness", {".claude/CLAUDE.md": File(content=b"Be brief.")}, {})
    for name in (".claude/skill.md", ".aider.log"):
        (folder.path / name).write_text("New.")
    assert folder.changes().keys() == {".claude/skill.md"}


def test_it_starts_from_the_draft_and_can_read_the_runs(harness):
    harness.configure(editor={"command": "grep -h Grader ../runs/failing-* >> agent/new.md"})
    sources = Sources(runs=[Trajectory(task_id="1", reward=0, feedback="too slow")])
    files, draft = (
        {"agent/old.md": File(content=b"Old.\n")},
        {"agent/old.md": None, "agent/new.md": File(content=b"New.\n")},
    )
    with harness.project() as project:
        job = EditJob(project.base_commit, lambda _: "", files, bool, list, draft=draft, sources=sources)
        assert project.runners.editor.edit(job) == draft | {"agent/new.md": File(content=b"New.\nGrader: too slow\n")}
