"""One repository on the forge, and what people do with it."""

import subprocess
import time
from base64 import b64encode
from secrets import token_hex

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.support.forge.messages import Reply
from tests.support.forge.proxy import Proxy

APP_ID = 12


def app_key():
    pem, form = serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL
    return rsa.generate_private_key(65537, 2048).private_bytes(pem, form, serialization.NoEncryption()).decode()


def wait_until(condition):
    """Gitea does some of its work in queues."""
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline, "Gitea did not get there"
        time.sleep(0.1)
    return result


class Forge:
    """`bot` owns the repository, `writer` has write access and `stranger` can only read."""

    def __init__(self, gitea, scratch):
        self.gitea, self.proxy, self._scratch = gitea, Proxy(gitea), scratch
        name = gitea.api("POST", "/user/repos", {"name": f"agent-{token_hex(4)}", "default_branch": "main"})["name"]
        self.name = f"bot/{name}"
        self.git_url = f"{gitea.url}/{self.name}.git"
        self.bare = gitea.home / f"data/gitea-repositories/{self.name}.git"
        # GitHub shows a pull request as merged once its head is pushed to the base.
        self.api("PATCH", "", {"has_pull_requests": True, "allow_manual_merge": True, "autodetect_manual_merge": True})
        self.api("PUT", "/collaborators/writer", {"permission": "write"})
        self._lighten_hooks()
        self.env = {
            "GITHUB_API_URL": self.proxy.url,
            "GITHUB_SERVER_URL": gitea.url,
            "GITHUB_REPOSITORY": self.name,
            "GITHUB_TOKEN": gitea.tokens["bot"],
        }

    def _lighten_hooks(self):
        """Each hook starts the Gitea program anew, so call it only where it has work: protection, pull requests."""
        (self.bare / "hooks/update").unlink()
        for when, branches in {"pre": "main", "post": "main|ecdysis/(round|revert)/.*"}.items():
            hook = self.bare / f"hooks/{when}-receive.d/gitea"
            command = hook.read_text().strip().splitlines()[-1]
            select = f"grep -E ' refs/heads/({branches})$'"
            hook.write_text(f'#!/bin/sh\nrefs=$({select}) || exit 0\necho "$refs" | GOGC=off GOMAXPROCS=1 {command}\n')

    def api(self, method, path, body=None, person="bot"):
        """Gitea's own API, past the proxy."""
        return self.gitea.api(method, f"/repos/{self.name}{path}", body, person)

    def git(self, *args, cwd=None, person="writer"):
        """In a clone as a person, or without `cwd` in the server's own copy."""
        login = b64encode(f"{person}:{self.gitea.tokens[person]}".encode()).decode()  # Gitea's LFS takes no other.
        settings = [
            *(f"user.name={person}", f"user.email={person}@example.invalid", "commit.gpgSign=false"),
            f"http.extraHeader=Authorization: Basic {login}",
        ]
        place = ["-C", cwd] if cwd else ["--git-dir", self.bare]
        command = ["git", *place, *(word for setting in settings for word in ("-c", setting)), *args]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def host(self, path):
        """Make this the `origin` of a local repository, and push its HEAD as main."""
        self.git("remote", "add", "origin", self.git_url, cwd=path)
        self.git("push", "origin", "HEAD:refs/heads/main", cwd=path)
        wait_until(lambda: not self.api("GET", "")["empty"])

    def clone(self, *options):
        path = self._scratch / f"clone-{token_hex(4)}"
        self.git("clone", *options, self.git_url, path, cwd=self._scratch)
        return path

    def push(self, branch, files):
        """A commit by `writer`."""
        clone = self.clone("--branch", branch)
        for name, text in files.items():
            (clone / name).parent.mkdir(parents=True, exist_ok=True)
            (clone / name).write_text(text)
        self.git("add", "--all", cwd=clone)
        self.git("commit", "--allow-empty", "--message", "Change by hand", cwd=clone)
        self.git("push", cwd=clone)
        return self.git("rev-parse", "HEAD", cwd=clone)

    def comment(self, number, body, person="writer"):
        return self.api("POST", f"/issues/{number}/comments", {"body": body}, person)

    def close(self, number):
        self.api("PATCH", f"/pulls/{number}", {"state": "closed"}, "writer")

    def merge(self, number, style="squash"):
        path, token = f"/repos/{self.name}/pulls/{number}/merge", self.gitea.tokens["writer"]
        wait_until(lambda: self.gitea.send("POST", path, token, json={"Do": style}).ok)

    def protect(self, **rules):
        self.api("POST", "/branch_protections", {"rule_name": "main", "enable_push": False, **rules})

    def install_app(self):
        """The variables that sign in as it. Its token is the bot's."""
        grant = {"token": self.env["GITHUB_TOKEN"], "expires_at": "2100-01-01T00:00:00Z"}
        self.proxy.route("GET", "/installation", lambda *_: Reply(200, {"id": 34}))
        self.proxy.route("POST", "/app/installations/34/access_tokens", lambda *_: Reply(201, grant))
        self.proxy.route("GET", "^/app", lambda *_: Reply(200, {"id": APP_ID, "slug": "trainer"}))
        return {"ECDYSIS_APP_ID": str(APP_ID), "ECDYSIS_APP_PRIVATE_KEY": app_key()}

    def on_push(self, script):
        """Shell lines that run on the server for each ref of a push, with $old, $new and $ref. `exit 1` refuses."""
        hook = self.bare / "hooks/pre-receive.d/test"
        hook.write_text(f"#!/bin/sh\nwhile read -r old new ref; do\n{script}\ndone\nexit 0\n")
        hook.chmod(0o755)

    def tip(self, ref="main"):
        return self.git("rev-parse", ref)

    def branches(self):
        return self.git("for-each-ref", "--format=%(refname:short)", "refs/heads", "refs/ecdysis").split()

    def everything(self):
        """All that was ever pushed, whether or not a ref still holds it, and all that was sent to the API."""
        command = ["git", "--git-dir", self.bare, "cat-file", "--batch-all-objects", "--batch"]
        objects = subprocess.run(command, capture_output=True, check=True).stdout.decode(errors="replace")
        return objects + str([request.body for request in self.proxy.requests])

    def pulls(self):
        return sorted(self.api("GET", "/pulls?state=all"), key=lambda pull: pull["number"])

    def comments(self, number):
        return [comment["body"] for comment in self.api("GET", f"/issues/{number}/comments")]

    def gate(self, commit):
        """The latest state of the `ecdysis/gate` status."""
        found = [each for each in self.api("GET", f"/statuses/{commit}") if each["context"] == "ecdysis/gate"]
        return max(found, key=lambda each: each["id"])["status"] if found else None
