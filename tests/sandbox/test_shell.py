import shlex
import signal
import subprocess
import sys

import pytest

from ecdysis_bot.sandbox.scratch import scratch_folder
from ecdysis_bot.secrets import Secrets
from tests.support.workplace import eventually, running

TOKEN = "0f1e2d3c4b5a69788796a5b4c3d2e1f0"
BOT = """
import sys
from pathlib import Path
from ecdysis_bot.sandbox.scratch import scratch_folder
from ecdysis_bot.sandbox.shell import Shell
from ecdysis_bot.secrets import Secrets

root, confine, command = Path(sys.argv[1]), sys.argv[2] == "True", sys.argv[3]
with scratch_folder(root / ".git/ecdysis") as folder:
    Shell(root, root / ".git", Secrets(), confine).run(command, folder, env={}, timeout=60)
"""


def run(place, command, secrets=None, timeout=60, **options):
    return place.shell(secrets).run(command, place.path.parent, env={}, timeout=timeout, **options)


def brood(nap):
    """Three children: a plain one, one that ignores SIGTERM, and a daemon with a new session and no environment."""
    daemon = f"import subprocess; subprocess.Popen(['/bin/sleep', '{nap}'], start_new_session=True, env={{}})"
    if sys.platform != "linux":
        daemon = daemon.replace(", env={}", "")
    return f"sleep {nap} & (trap '' TERM; exec sleep {nap}) & {shlex.join([sys.executable, '-Sc', daemon])}"


def test_a_normal_end_leaves_no_process(either, nap):
    finished = run(either, f"{brood(nap)}; echo done; exit 3")
    assert (finished.exit_code, finished.timed_out, finished.tail) == (3, False, "done")
    assert not running(nap)


def test_a_timeout_lets_the_command_clean_up_and_leaves_no_process(either, nap):
    finished = run(either, f"trap 'echo tidy; exit' TERM; {brood(nap)}; wait", timeout=1.5)
    assert (finished.timed_out, finished.tail) == (True, "tidy")
    assert not running(nap)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_the_end_of_the_bot_leaves_no_process_and_the_next_run_sweeps(either, nap, temp, number):
    arguments = [sys.executable, "-c", BOT, either.path, str(either.confine), f"{brood(nap)}; wait"]
    with subprocess.Popen(arguments, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as bot:
        try:
            eventually(lambda: len(running(nap)) == 3)
            with scratch_folder(either.path / ".git/ecdysis"):
                assert len(list(temp.glob("ecdysis-work-*"))) == 2  # a living run's folder is left alone
        finally:
            bot.send_signal(number)
    eventually(lambda: not running(nap))
    assert any(temp.iterdir()) == (number == signal.SIGKILL)
    with scratch_folder(either.path / ".git/ecdysis") as folder:
        assert list(temp.iterdir()) == [folder]


def test_a_killed_supervisor_leaves_no_process(place, nap):
    place.confine = False
    assert run(place, f"sleep {nap} & kill -9 $PPID; wait").killed_by == "SIGKILL"
    assert not running(nap)


def test_only_the_scrubbed_end_of_the_output_is_kept(place):
    tail = run(place, f"yes | head -c 20000000; printf '\\377 {TOKEN}' >&2", Secrets([TOKEN])).tail
    assert tail.endswith("y\n\ufffd [secret]")
    assert len(tail) < 100


def test_a_secret_is_scrubbed_before_the_output_is_cut(place):
    tail = run(place, f"printf '{TOKEN}%2990s' .", Secrets([TOKEN])).tail
    assert tail.split() == ["[secret]", "."]


def test_input_is_given_and_never_waited_for(either):
    assert run(either, "wc -c", stdin=b"x" * 1_000_000).tail.strip() == "1000000"
    assert run(either, "true", stdin=b"x" * 1_000_000).exit_code == 0
    assert run(either, "read a || (read b < /dev/tty) || exit 9").exit_code == 9


def test_no_github_credential_is_inherited(place, monkeypatch, tmp_path):
    place.git("remote", "add", "origin", "https://bot:from-the-remote@example.test/a/b")
    withheld = {
        "GITHUB_TOKEN": TOKEN,
        "GH_ENTERPRISE_TOKEN": "a",
        "MY_GITHUB_PAT": "b",
        "ECDYSIS_APP_PRIVATE_KEY": "c",
        "ACTIONS_RUNTIME_TOKEN": "d",
        "GITHUB_ENV": "e",
        "SSH_AUTH_SOCK": "f",
        "GIT_ASKPASS": "g",
        "GIT_INDEX_FILE": "h",
        "ECDYSIS_TASKS": "i",
        "GIT_CONFIG_PARAMETERS": "'a.b=c'",
        "COPY": f"Bearer {TOKEN}",
        "DEPLOY": "from-the-remote",
        "OTHER": "ghp_" + "a1" * 18,
    }
    kept = {"OPENAI_API_KEY": "sk-for-the-eval", "GITHUB_SHA": "abc", "GIT_SSL_CAINFO": "/ca.pem"}
    for name, value in (withheld | kept).items():
        monkeypatch.setenv(name, value)
    run(place, "env > seen")
    seen = dict(line.partition("=")[::2] for line in (tmp_path / "seen").read_text().splitlines())
    assert not withheld.keys() & seen.keys()
    assert kept.items() <= seen.items()


def test_git_keeps_the_identity_but_gives_no_login_and_changes_nothing(either, home):
    (home / ".git-credentials").write_text(f"https://bot:{TOKEN}@example.test\n")
    config = '[user]\nname = "A \\"B\\""\n[credential]\nhelper = store\n'
    config += f'[url "https://{TOKEN}@example.test/"]\ninsteadOf = x:\n'
    (home / ".gitconfig").write_text(config)
    finished = run(
        either,
        "git config --global user.email a@example.test; git config --global --list;"
        "echo url=https://example.test | git credential fill 2> /dev/null",
    )
    assert finished.tail.splitlines() == ['user.name=A "B"', "user.email=a@example.test"]
    assert (home / ".gitconfig").read_text() == config
