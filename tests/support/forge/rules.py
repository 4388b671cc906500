"""GitHub's rules for `main`, which Gitea lacks: rulesets, classic protection, check runs, signatures and a merge queue.

They bind real pushes through a hook on the server. `actor` says whose the bot's token is: an "admin"'s, a
"writer"'s, or an "app"'s, as the Actions token also is.
"""

import os
import shlex
import subprocess
from dataclasses import replace

from tests.support.forge.hosted import APP_ID
from tests.support.forge.messages import NO_PERMISSION, NOT_FOUND, Reply

ADMINS = {"actor_type": "RepositoryRole", "actor_id": 5, "bypass_mode": "always"}
THE_APP = {"actor_type": "Integration", "actor_id": APP_ID, "bypass_mode": "always"}
SIGNATURES, QUEUE = {"type": "required_signatures"}, {"type": "merge_queue"}


def checks(*names):
    listed = [{"context": name} for name in names]
    parameters = {"required_status_checks": listed, "strict_required_status_checks_policy": False}
    return {"type": "required_status_checks", "parameters": parameters}


def pull_request(approvals=0, methods=("merge", "squash", "rebase")):
    parameters = {"required_approving_review_count": approvals, "allowed_merge_methods": list(methods)}
    return {"type": "pull_request", "parameters": parameters}


class BranchRules:
    def __init__(self, forge, folder):
        self.forge, self.actor, self.administers = forge, "writer", False
        self.queue, self.bypassed, self._check_runs, self._results = [], [], {}, []
        self._rulesets, self._classic, self._merging = [], [], False
        self._key, self._signers = folder / "github-key", folder / "signers"
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", self._key], check=True)
        self._signers.write_text(f"* {self._key.with_suffix('.pub').read_text()}")
        for method, pattern, handler in [
            ("GET", f"^/repos/{forge.name}", self._repository),
            ("GET", "/branches/main", self._branch),
            ("GET", "/branches/main/protection", self._protection),
            ("GET", "/rules/branches/main", self._active_rules),
            ("GET", r"/rulesets/(\d+)", self._ruleset),
            ("GET", r"/commits/(\w+)/check-runs", self._list_check_runs),
            ("GET", r"/pulls/(\d+)", self._pull),
            ("POST", "/git/commits", self._create_commit),
            ("PUT", r"/pulls/(\d+)/merge", self._merge),
            ("PUT", r"/pulls/(\d+)/merge-async", self._merge_async),
            ("GET", r"/merge-async/(\d+)", lambda _, match: Reply(200, self._results[int(match[1])])),
            ("POST", "/graphql", self._graphql),
            ("GET", r"^/pushes/(\w+)", self._push),
        ]:
            forge.proxy.route(method, pattern, handler)
        ask = shlex.join(["curl", "--silent", "--noproxy", "*"]) + f" {forge.proxy.url}/pushes/$new"
        forge.on_push(f'[ $ref != refs/heads/main -o "$GITEA_PUSHER_NAME" != bot ] || ! {ask} | grep GH013 || exit 1')

    def ruleset(self, *rules, bypass=()):
        self._rulesets.append((list(rules), list(bypass)))

    def classic(self, *rules):
        """By default it does not bind admins."""
        self._classic = list(rules)

    def report(self, name, conclusion, commit):
        """A check run. It is under way while its conclusion is None."""
        runs = self._check_runs.setdefault(commit, [])
        runs.append({"id": len(runs), "name": name, "conclusion": conclusion})

    def run_queue(self):
        self.forge.merge(self.queue.pop(0))

    def is_signed(self, commit):
        verify = ["git", "--git-dir", self.forge.bare, "-c", f"gpg.ssh.allowedSignersFile={self._signers}"]
        return subprocess.run([*verify, "verify-commit", commit], capture_output=True).returncode == 0

    def _bypass(self, actors):
        own = {"admin": ["RepositoryRole"], "app": ["Integration", *["RepositoryRole"] * self.administers]}
        modes = [actor["bypass_mode"] for actor in actors if actor["actor_type"] in own.get(self.actor, ())]
        return modes[0].replace("pull_request", "pull_requests_only") if modes else "never"

    def _broken(self, commit, number=None, method=None):
        """Each rule that is not met, with the token's bypass for it. Without a `number` it is a push."""
        groups = [*self._rulesets, (self._classic, [ADMINS])]
        found = [(rule, self._bypass(actors)) for rules, actors in groups for rule in rules]
        return [(r["type"], how) for r, how in found if how != "exempt" and not self._meets(r, commit, number, method)]

    def _meets(self, rule, commit, number, method):
        settings = rule.get("parameters")
        if not self.forge.git("rev-list", "--ignore-missing", "-1", commit):
            return False  # It is only now being pushed.
        match rule["type"]:
            case "required_status_checks":
                states = {each["context"]: each["status"] for each in self._statuses(commit)}
                states |= {run["name"]: run["conclusion"] for run in self._check_runs.get(commit, ())}
                names = (check["context"] for check in settings["required_status_checks"])
                return all(states.get(name) in ("success", "skipped", "neutral") for name in names)
            case "required_signatures":
                return all(map(self.is_signed, self.forge.git("rev-list", f"main..{commit}").split()))
            case "pull_request" if number:
                approvals = sum(r["state"] == "APPROVED" for r in self.forge.api("GET", f"/pulls/{number}/reviews"))
                allowed = method in (None, *settings["allowed_merge_methods"])
                return allowed and approvals >= settings["required_approving_review_count"]
            case "merge_queue":
                return bool(number) and method is None
        return False

    def _refusal(self, broken, usable):
        if unmet := [kind for kind, how in broken if how not in usable]:
            return f"Repository rule violations found: {', '.join(unmet)}"
        self.bypassed += [kind for kind, _ in broken]
        return None

    def _statuses(self, commit):
        return self.forge.api("GET", f"/commits/{commit}/status")["statuses"] or []

    def _head(self, number):
        return self.forge.tip(f"refs/pull/{number}/head")

    def _push(self, _, match):
        refusal = not self._merging and self._refusal(self._broken(match[1]), ["always"])
        return Reply(200, f"error: GH013: {refusal}".encode() if refusal else b"")

    def _repository(self, request, _):
        reply = self.forge.proxy.forward(request)
        is_person = self.actor != "app"
        reply.body["permissions"] = {"admin": self.actor == "admin", "push": is_person, "pull": is_person}
        return reply

    def _classic_settings(self):
        settings = {rule["type"]: rule.get("parameters") for rule in self._classic}
        listed = settings.get("required_status_checks", {}).get("required_status_checks", ())
        return settings, {"required_status_checks": {"contexts": [check["context"] for check in listed]}}

    def _branch(self, *_):
        summary = {"enabled": bool(self._classic), **self._classic_settings()[1]}
        return Reply(200, {"name": "main", "protected": bool(self._classic or self._rulesets), "protection": summary})

    def _protection(self, *_):
        if not self.administers:
            return NO_PERMISSION
        settings, details = self._classic_settings()
        details["required_signatures"] = {"enabled": "required_signatures" in settings}
        details |= {"required_pull_request_reviews": settings["pull_request"]} if "pull_request" in settings else {}
        return Reply(200, details) if settings else NOT_FOUND

    def _active_rules(self, *_):
        return Reply(200, [rule | {"ruleset_id": n} for n, (rules, _) in enumerate(self._rulesets) for rule in rules])

    def _ruleset(self, _, match):
        _, actors = self._rulesets[int(match[1])]
        shown = {"bypass_actors": actors} if self.administers else {}
        return Reply(200, {"id": int(match[1]), "current_user_can_bypass": self._bypass(actors), **shown})

    def _list_check_runs(self, _, match):
        runs = self._check_runs.get(match[1], [])
        return Reply(200, {"total_count": len(runs), "check_runs": runs})

    def _pull(self, request, match):
        reply = self.forge.proxy.forward(request)
        blocked = self._broken(reply.body["head"]["sha"], match[1])
        reply.body |= {"node_id": f"PR_{match[1]}", "mergeable_state": "blocked" if blocked else "clean"}
        return reply

    def _create_commit(self, request, _):
        fields, bare = request.body, self.forge.bare
        signs = self.actor == "app" and not {"author", "committer", "signature"} & fields.keys()
        parents = [word for parent in fields["parents"] for word in ("-p", parent)]
        flags = [f"-S{self._key}"] * signs + [*parents, "-m", fields["message"], fields["tree"]]
        commit = self.forge.git("-c", "gpg.format=ssh", "commit-tree", *flags, person="bot")
        os.chown(bare / "objects" / commit[:2], bare.stat().st_uid, -1)  # Gitea may run under another account.
        return Reply(201, {"sha": commit, "verification": {"verified": signs}})

    def _merge(self, request, match, bypass=True):
        number, method = match[1], request.body["merge_method"]
        if request.body["sha"] != self._head(number):
            return Reply(409, {"message": "Head branch was modified. Review and try the merge again."})
        usable = ["always", "pull_requests_only"] * bypass
        if refusal := self._refusal(self._broken(self._head(number), number, method), usable):
            return Reply(405, {"message": refusal})
        self._merging = True
        reply = self.forge.proxy.forward(request)
        self._merging = False
        return reply

    def _merge_async(self, request, match):
        fields = {name: value for name, value in request.body.items() if name not in ("merge_action", "bypass_rules")}
        direct = replace(request, path=request.path.removesuffix("-async"), body=fields)
        reply = self._merge(direct, match, request.body.get("bypass_rules", False))
        self._results.append({"status": "merged" if reply.status == 200 else "failed", "details": reply.body})
        return Reply(202, {"status": "pending", "details": {"message": "Pending", "uuid": str(len(self._results) - 1)}})

    def _graphql(self, request, _):
        query, variables = request.body["query"], request.body["variables"]
        if "mergeQueue(" in query:
            has_queue = QUEUE in self._classic or any(QUEUE in rules for rules, _ in self._rulesets)
            nodes = [{"position": at, "pullRequest": {"number": n}} for at, n in enumerate(self.queue, 1)]
            queue = {"entries": {"nodes": nodes}} if has_queue else None
            return Reply(200, {"data": {"repository": {"mergeQueue": queue}}})
        number = int(variables["id"].removeprefix("PR_"))
        if "dequeuePullRequest" in query and number in self.queue:
            self.queue.remove(number)
        elif variables.get("head") == self._head(number) and not self._broken(variables["head"], number):
            self.queue.append(number)
        else:
            return Reply(200, {"errors": [{"type": "UNPROCESSABLE", "message": "The pull request is not ready."}]})
        return Reply(200, {"data": {}})
