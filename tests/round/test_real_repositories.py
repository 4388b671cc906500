"""Whole rounds, on the repositories that people really have and with collectors that misbehave."""

import base64
import signal
import sys

import pytest

from tests.support.harness import Harness
from tests.support.model_server import append
from tests.support.programs import require
from tests.support.workplace import Workplace, eventually, running, write

pytestmark = pytest.mark.usefixtures("home", "temp")

EVAL = f"{sys.executable} -S eval.py"


def assert_merges(harness, branch="main", **options):
    before = harness.git("rev-parse", branch)
    record = harness.round(**options)
    assert record.status == "merged", record.reason
    assert harness.git("rev-parse", branch, f"{branch}~").split() == [record.merged, before]
    assert harness.git("diff", "--name-only", before, branch).endswith("agent/prompt.md")
    assert harness.git("status", "--short") == ""
    harness.git("fsck", "--no-dangling")


def test_odd_names_a_subfolder_hooks_and_signing(tmp_path, model):
    harness = Harness(tmp_path / "mon dépôt", model.url, subfolder="teams/première équipe", branch="release/été")
    harness.git("config", "core.quotePath", "false")
    harness.git("config", "commit.gpgSign", "true")
    harness.git("config", "gpg.program", "false")
    for name in ("pre-commit", "commit-msg", "post-checkout", "post-merge", "reference-transaction"):
        write(harness.path, {f".git/hooks/{name}": f"#!/bin/sh\ntouch {tmp_path}/hooked; exit 1"})
        (harness.path / ".git/hooks" / name).chmod(0o755)
    config = (harness.path / ".git/config").read_text()
    assert_merges(harness, "release/été")
    assert "beta" in harness.read()
    assert not (tmp_path / "hooked").exists()
    assert (harness.path / ".git/config").read_text() == config


def test_a_submodule_and_git_lfs(harness, tmp_path):
    require("git-lfs")
    harness.git("lfs", "install")
    harness.commit({".gitattributes": "tasks.json filter=lfs -text\n", "tasks.json": harness.read("tasks.json") + "\n"})
    evaluator = Workplace.create(tmp_path / "evaluator", {"eval.py": harness.read("eval.py")})
    harness.git("-c", "protocol.file.allow=always", "submodule", "add", evaluator.path, "evals")
    harness.configure(collector={"command": EVAL.replace("eval.py", "evals/eval.py")})
    assert_merges(harness)


@pytest.mark.parametrize("flags", [["--depth=1", "--config=core.autocrlf=true"], ["--filter=blob:none", "--sparse"]])
def test_clones_that_lack_something(harness, tmp_path, flags):
    harness.commit({"README.md": "A second commit.\n"})
    harness.git("config", "uploadpack.allowFilter", "true")
    assert_merges(harness.clone(tmp_path / "clone", *flags))


def test_a_linked_work_tree_that_lands_on_another(harness, tmp_path, model):
    harness.git("worktree", "add", "--detach", tmp_path / "second")
    second = Harness(tmp_path / "second", model.url, create=False)
    assert_merges(second, base="main")
    assert ("beta" in harness.read(), "beta" in second.read()) == (True, False)
    assert harness.git("status", "--short") == ""


def test_a_hanging_collector_is_an_error_and_is_ended(harness, nap):
    harness.configure(collector={"command": f"echo waiting for the server; sleep {nap} & wait", "timeout": 0.5})
    ran = harness.cli("round")
    assert ran.exit_code == 1
    assert "timed out" in ran.stdout + ran.stderr
    assert "    waiting for the server" in ran.stdout + ran.stderr
    assert not running(nap)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_round_leaves_nothing_and_the_next_goes_on(harness, nap, temp, tmp_path, number):
    hang = f"if grep -q beta agent/prompt.md && [ ! -e {tmp_path}/go ]; then sleep {nap} & wait; fi"
    harness.configure(collector={"command": f"{hang}; {EVAL}", "jobs": 2})
    with harness.start("round", preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as bot:
        try:
            eventually(lambda: running(nap))
        finally:
            bot.send_signal(number)
        assert "Traceback" not in bot.communicate()[1]
    if number == signal.SIGKILL:
        eventually(lambda: not running(nap))
    else:
        assert (running(nap), list(temp.iterdir())) == ([], [])
        assert bot.returncode in ((130,) if number == signal.SIGINT else (130, 143))
    (tmp_path / "go").touch()
    assert_merges(harness)
    assert len(harness.rounds()) == 1


def test_secrets_reach_no_model_commit_file_or_log(harness, model, monkeypatch):
    values = ["declared-9f8e7d", "guessed-1a2b3c", "from-the-file-5d6e"]
    monkeypatch.setenv("HANDSHAKE", values[0])
    monkeypatch.setenv("SEARCH_API_KEY", values[1])
    leak = '" ".join([os.environ["HANDSHAKE"], os.environ["SEARCH_API_KEY"], open(".env").read()])'
    harness.commit({".gitignore": ".env\n", "eval.py": harness.read("eval.py").replace('"no idea"', leak)})
    harness.write({".env": f"TENANT={values[2]}"})
    harness.configure(collector={"secrets": ["HANDSHAKE"], "link": [".env"]})
    model.script("analyst", f"I happen to know {values[0]}.")
    model.script("editor", append(f"Mind beta, {base64.b64encode(values[2].encode()).decode()}."))
    ran = harness.cli("round")
    assert ran.exit_code == 0, ran.stderr
    assert "TENANT=[secret]" in model.asked("analyst")[0].text
    state = (path.read_text(errors="replace") for path in harness.path.glob(".git/ecdysis/**/*") if path.is_file())
    objects = harness.git("cat-file", "--batch-all-objects", "--batch-check=%(objectname) %(objecttype)").splitlines()
    texts = harness.git("show", *(line.split()[0] for line in objects if not line.endswith("tree")))
    everything = "".join([ran.stdout, ran.stderr, texts, *state, *(request.text for request in model.requests)])
    forms = [*values, base64.b64encode(values[2].encode()).decode()]
    assert [form for form in forms if form in everything] == []


def test_an_outside_editor_gets_no_token_and_no_answers(harness, confined, monkeypatch):
    monkeypatch.setenv("GH_TOKEN", "for-the-bot-only")
    look = f"printenv GH_TOKEN || cat {harness.path}/tasks.json || git -C {harness.path} show HEAD:tasks.json"
    harness.configure(editor={"command": f"({look} || echo Mind beta.) >> agent/prompt.md"})
    assert_merges(harness)
    assert harness.read() == "Mind alpha.\nMind beta.\n"
