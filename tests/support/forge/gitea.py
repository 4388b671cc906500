"""A throwaway Gitea on loopback."""

import os
import pwd
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import requests

PASSWORD = "only-for-tests-1"
PEOPLE = ("bot", "writer", "stranger")
SETTINGS = """
RUN_USER = {user}
WORK_PATH = {home}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
LFS_START_SERVER = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
DISABLE_WEBHOOKS = true
PASSWORD_HASH_ALGO = bcrypt$4
[queue]
TYPE = channel
[indexer]
ISSUE_INDEXER_TYPE = db
[picture]
DISABLE_GRAVATAR = true
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
[log]
LEVEL = Warn
"""


class Gitea:
    def __init__(self, url, home):
        self.url, self.home = url, home
        self.tokens = {}

    def send(self, method, path, token, **options):
        with requests.Session() as session:
            session.trust_env = False
            headers = {"Authorization": f"token {token}"} if token else {}
            return session.request(method, f"{self.url}/api/v1{path}", headers=headers, timeout=60, **options)

    def api(self, method, path, body=None, person="bot", **options):
        answer = self.send(method, path, self.tokens.get(person), json=body, **options)
        assert answer.ok, f"{method} {path}: {answer.status_code} {answer.text}"
        return answer.json() if answer.content else None

    def is_up(self):
        with suppress(requests.ConnectionError):
            return self.send("GET", "/version", None).ok

    def add_people(self):
        for name in PEOPLE:
            if name != "bot":
                account = {"username": name, "email": f"{name}@example.invalid", "password": PASSWORD}
                self.api("POST", "/admin/users", account | {"must_change_password": False})
            wish = {"name": "tests", "scopes": ["all"]}
            self.tokens[name] = self.api("POST", f"/users/{name}/tokens", wish, None, auth=(name, PASSWORD))["sha1"]


@contextmanager
def running_gitea():
    # Gitea refuses to run as root.
    account = pwd.getpwnam("nobody") if os.geteuid() == 0 else pwd.getpwuid(os.geteuid())
    identity = {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []} if os.geteuid() == 0 else {}
    with tempfile.TemporaryDirectory(prefix="gitea-", dir="/tmp", ignore_cleanup_errors=True) as folder:
        home, port = Path(folder), _free_port()
        (home / "app.ini").write_text(SETTINGS.format(user=account.pw_name, home=home, port=port))
        shutil.copy(shutil.which("gitea"), home)  # That account may not be able to read the checkout.
        for path in (home, home / "app.ini"):
            os.chown(path, account.pw_uid, -1)

        command = [home / "gitea", "--config", home / "app.ini", "--work-path", home]
        env = {"PATH": os.environ["PATH"], "HOME": folder, "USER": account.pw_name}
        with (home / "output.log").open("w") as output:
            options = {"cwd": home, "env": env, "stdout": output, "stderr": output, **identity}
            admin = ["--admin", "--username=bot", "--email=bot@example.invalid", f"--password={PASSWORD}"]
            for step in (["migrate"], ["admin", "user", "create", *admin]):
                assert subprocess.run([*command, *step], **options).returncode == 0, (home / "output.log").read_text()
            server = subprocess.Popen([*command, "web"], **options)
        try:
            gitea = Gitea(f"http://127.0.0.1:{port}", home)
            while not gitea.is_up():
                assert server.poll() is None, (home / "output.log").read_text()
                time.sleep(0.1)
            gitea.add_people()
            yield gitea
        finally:
            server.kill()
            server.wait()


def _free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
