"""Answers a request for GitHub's API by asking Gitea's, which is alike but not the same."""

import re
import time

from tests.support.forge.messages import NO_PERMISSION, NOT_FOUND, Reply, invalid


def answer(gitea, request):
    def ask(method=request.method, path=request.path, body=request.body):
        query = {"limit" if name == "per_page" else name: value for name, value in request.query.items()}
        found = gitea.send(method, path, request.token, json=body, params=query)
        is_json = "json" in found.headers.get("Content-Type", "") and found.content
        link = found.headers.get("Link")
        links = {"Link": link.replace(",<", ", <").replace("limit=", "per_page=")} if link else {}
        return Reply(found.status_code, found.json() if is_json else None, links)

    repository, _, rest = re.match(r"(/repos/[^/]+/[^/]+|)(/?)(.*)", request.path).groups()
    if refusal := _only_github_refuses(request):
        return refusal
    match request.method, rest.split("/"):
        case "PUT", ["pulls", _, "merge"]:
            reply = _merge(ask, request)
        case "PUT", ["pulls", _, "merge-async"]:  # As on Enterprise Server.
            reply = NOT_FOUND
        case "POST", ["pulls"]:
            reply = ask()
            if reply.status == 409:
                reply = invalid("PullRequest", f"A pull request already exists for {request.body['head']}.")
        case "GET", ["pulls"] if "head" in request.query:
            reply = ask()
            reply.body = [pull for pull in reply.body if pull["head"]["label"] == request.query["head"].split(":")[1]]
        case _:
            reply = ask()
    for each in reply.body if isinstance(reply.body, list) else [reply.body]:
        if isinstance(each, dict):
            _rename_fields(each, f"{gitea.url}/api/v1{repository}")
    return reply


def _only_github_refuses(request):
    fields = request.body if isinstance(request.body, dict) else {}
    if request.path == "/user":  # As for the Actions token and an App's.
        return NO_PERMISSION
    if len(fields.get("body", "")) > 65536:
        return invalid("IssueComment", "Body is too long (maximum is 65536 characters)")
    if "/statuses/" in request.path and len(fields.get("description", "")) > 140:
        return invalid("Status", "description is too long (maximum is 140 characters)")
    return None


def _merge(ask, request):
    names = {"merge_method": "Do", "sha": "head_commit_id"}
    names |= {"commit_title": "MergeTitleField", "commit_message": "MergeMessageField"}
    wish = {"Do": "merge"} | {names[name]: value for name, value in request.body.items()}
    while "try again later" in str((reply := ask("POST", body=wish)).body):
        time.sleep(0.2)
    if reply.status == 200:
        pull = ask("GET", request.path.removesuffix("/merge"), None).body
        reply.body = {"merged": True, "sha": pull["merge_commit_sha"], "message": "Pull Request successfully merged"}
    return reply


def _rename_fields(thing, repository_url):
    if "head" in thing:
        number = thing["number"]
        thing.update(url=f"{repository_url}/pulls/{number}", issue_url=f"{repository_url}/issues/{number}")
        thing["head"]["ref"] = thing["head"]["label"]
    elif "pull_request_url" in thing:
        thing["url"] = f"{repository_url}/issues/comments/{thing['id']}"
    elif "statuses" in thing:
        for status in thing["statuses"] or ():
            _rename_fields(status, repository_url)
    elif "context" in thing:
        thing["state"] = thing["status"]
    elif thing.get("permission") == "owner":
        thing["permission"] = "admin"
    elif "protected" in thing:
        thing["protection_url"] = f"{repository_url}/branches/{thing['name']}/protection"
