import os
import shlex
import subprocess
import sys
import venv

from ecdysis_bot.sandbox.scratch import scratch_folder
from tests.support.workplace import PASS, Workplace, reporting, write


def test_the_repository_cannot_be_written(confined, tmp_path, home):
    confined.git("worktree", "add", "--quiet", tmp_path / "second")
    write(home, {".gitconfig": "[core]\nhooksPath = ~/hooks\n", "hooks/keep": "", ".bashrc": ""})
    inside = ("answers.txt", "agent/prompt.txt", "new", ".git/config", ".git/hooks/post-merge", ".git/objects/new")
    targets = [*(confined.path / name for name in inside), tmp_path / "second/answers.txt", tmp_path / "second/.git"]
    targets += [home / ".gitconfig", home / "hooks/post-merge", home / ".bashrc"]
    write(tmp_path, {"write.sh": "".join(f"echo spoilt >> '{path}' && echo wrote\n" for path in targets)})
    for place in (confined, Workplace(tmp_path / "second")):
        assert place.outputs(f"sh {tmp_path}/write.sh 2> /dev/null") == [""]
    assert not any(path.exists() and "spoilt" in path.read_text() for path in targets)


def test_a_new_global_git_config_is_set_aside(confined, home):
    confined.outputs("echo '[core] fsmonitor = false' > ~/.gitconfig")
    assert [path.name.rsplit("-", 1)[0] for path in home.iterdir()] == [".gitconfig.set-aside"]


def test_credentials_and_traces_cannot_be_read(confined, home, tmp_path, monkeypatch):
    names = (".ssh/id_ed25519", ".netrc", ".git-credentials", ".config/gh/hosts.yml", "store", "app.pem")
    write(home, dict.fromkeys(names, "classified\n"))
    write(home, {".gitconfig": "[include]\npath = more\n[credential]\nhelper = store --file ~/store\n"})
    write(home, {"more": "[http]\nextraHeader = classified\n"})
    write(confined.path, {".git/ecdysis/trials/1.json": "classified\n"})
    confined.git("remote", "add", "origin", "https://bot:classified@example.test/a/b")
    monkeypatch.setenv("ECDYSIS_APP_KEY_FILE", str(home / "app.pem"))
    search = f"grep -rl classified {tmp_path} | wc -l | xargs"
    assert confined.outputs(search) == ["0"]
    confined.confine = False
    assert confined.outputs(search) == ["9"]


def test_the_bot_cannot_be_seen(confined):
    assert confined.outputs(f"test -e /proc/{os.getpid()}/environ || echo unseen") == ["unseen"]


def test_one_side_cannot_reach_the_other(confined, temp):
    confined.commit({"agent/prompt.txt": "new"})
    spoil = f"for file in $(find {temp} -name prompt.txt); do cat $file; echo spoilt > $file; done"
    assert confined.outputs(spoil, ["HEAD~", "HEAD", "HEAD~"]) == ["old", "new", "old"]


def test_a_checkout_that_is_made_during_a_call_is_hidden_from_it_too(confined, temp, tmp_path):
    confined.commit({"agent/prompt.txt": "new"})
    meet = f"touch {tmp_path}/at-$ECDYSIS_SEED; until [ -e {tmp_path}/at-1 -a -e {tmp_path}/at-3 ]; do sleep .02; done"
    command = reporting(f"[ $ECDYSIS_SEED = 2 ] || {{ {meet}; }}; find {temp} -name prompt.txt -exec cat {{}} +")
    calls = [confined.call("HEAD~", seed=1), confined.call("HEAD~", seed=2), confined.call("HEAD", seed=3)]
    with confined.collector(command, jobs=2) as collector:
        seen = {each.call.seed: each.trajectories[0].output for each in collector.collect(calls)}
    assert seen == {1: "old", 2: "old", 3: "new"}


def test_an_ordinary_eval_runs_unchanged(confined, home, tmp_path):
    venv.create(confined.path / ".venv", symlinks=True)
    script = """
import multiprocessing, os, pathlib, socket, subprocess, tempfile
with socket.create_server(("127.0.0.1", 0)) as server:
    socket.create_connection(server.getsockname()).close()
multiprocessing.Lock()
pathlib.Path.home().joinpath(".cache/tool").mkdir(parents=True)
commit = subprocess.check_output(["git", "rev-parse", "HEAD"], text=True).strip()
with tempfile.NamedTemporaryFile("w", delete=False) as file:
    file.write('{"task_id": "%s", "reward": 1}' % commit)
os.rename(file.name, os.environ["ECDYSIS_OUTPUT"] + "/results.jsonl")
"""
    commit = confined.commit({"eval.py": script})
    collected = confined.collect(f"'{confined.path}/.venv/bin/python' eval.py")
    assert [each.task_id for each in collected.trajectories] == [commit], collected.problem
    assert (home / ".cache/tool").is_dir()


def test_an_editor_sees_only_its_tools_of_the_repository(confined, tmp_path):
    venv.create(confined.path / ".venv", symlinks=True)
    confined.commit({"tools/edit.py": "import sys; open('edited', 'w').write(sys.prefix)"})
    editor = shlex.join([str(confined.path / ".venv/bin/python"), str(confined.path / "tools/edit.py")])
    with confined.collector(PASS) as collector, scratch_folder(confined.path / ".git/ecdysis") as folder:
        list(collector.collect([confined.call()]))
        assert len(list(tmp_path.rglob("answers.txt"))) == 2
        command = f"{editor}; find {tmp_path} -name answers.txt -o -name objects"
        finished = confined.shell().run(command, folder, env={}, timeout=60, hide_repository=True)
        assert (finished.exit_code, finished.tail) == (0, "")
        assert (folder / "edited").read_text() == str(confined.path / ".venv")


def test_a_bubblewrap_that_cannot_start_is_explained(tmp_path):
    write(tmp_path, {"bwrap": "#!/bin/sh\necho 'No permissions to create a namespace' >&2; exit 1"})
    (tmp_path / "bwrap").chmod(0o755)
    ask = "from ecdysis_bot.sandbox.confinement import *; print(unconfined_reason())"
    reason = subprocess.check_output([sys.executable, "-c", ask], env={"PATH": str(tmp_path)}, text=True)
    assert ("No permissions" if sys.platform == "linux" else "only on Linux") in reason
