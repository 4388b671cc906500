"""The one scripted model server: an OpenAI-compatible endpoint on loopback that knows who is asking."""

import json
import re
import threading
from collections import defaultdict, deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Request:
    body: dict
    headers: dict
    path: str = ""

    @property
    def texts(self):
        contents = (message.get("content") or "" for message in self.body.get("messages", ()))
        return ["".join(part["text"] for part in each) if isinstance(each, list) else str(each) for each in contents]

    @property
    def text(self):
        return "\n".join(self.texts)

    @property
    def breakpoints(self):
        """The indexes of the messages that end in one."""
        contents = enumerate(message.get("content") for message in self.body.get("messages", ()))
        return [index for index, each in contents if isinstance(each, list) and "prompt_cache_breakpoint" in each[-1]]

    @property
    def role(self):
        """diagnostician, analyst, critic, engineer, moderator or editor. Anyone else is the harness's agent."""
        found = re.findall(
            r"^You are the (Diagnostician|Analyst|Critic|Engineer|Moderator|Editor)\.", self.text, re.MULTILINE
        )
        return found[-1].lower() if found else "agent"


@dataclass
class Answer:
    """A completion with more to it than its text."""

    content: object = ""
    finish_reason: str = "stop"
    refusal: str | None = None
    reasoning: str | None = None


@dataclass
class Raw:
    """Any HTTP response."""

    status: int
    body: object
    headers: dict = field(default_factory=lambda: {"retry-after-ms": "0"})


def failure(status, message="It went wrong.", **more):
    return Raw(status, {"error": {"message": message, **more}})


def spec(description="Tell the agent to mind beta.", component="agent/prompt.md", targets=(), skills=()):
    return {
        "failure_patterns": ["The agent overlooks one kind of request."],
        "proposed_changes": [{"component": component, "description": description, "rationale": "It is never told."}],
        "skills": list(skills),
        "implementation_notes": "",
        "target_tasks": list(targets),
    }


def edit(*actions, done=True):
    return {"actions": list(actions), "done": done}


def append(text, path="agent/prompt.md"):
    """An editor's whole reply that adds a line to a file."""
    return edit({"action": "append", "path": path, "text": text})


def write(path, text):
    """An editor's whole reply that writes a file."""
    return edit({"action": "write", "path": path, "text": text})


def by_role(request):
    """Unscripted, the roles propose and make the change that fixes the test harness's beta tasks."""
    if request.role == "critic" and "response_format" in request.body:
        return {"objections": []}
    replies = {"diagnostician": {"runs": []}, "moderator": spec(), "editor": append("Mind beta.")}
    return replies.get(request.role, f"The {request.role} has spoken.")


def counted(request):
    return {"prompt_tokens": len(request.text) // 4}


def truncating(window):
    """As Ollama does: the oldest messages go first, never the system's or the last, and what is left is cut."""

    def usage(request):
        sizes = [len(text) // 4 for text in request.texts]
        oldest = int(request.body["messages"][0]["role"] == "system")
        while sum(sizes) > window and oldest < len(sizes) - 1:
            del sizes[oldest]
        return {"prompt_tokens": min(sum(sizes), window)}

    return usage


class BreakpointCache:
    """As OpenAI documents it from GPT-5.6 on: prefixes of 1,024 tokens or more match at breakpoints only."""

    def __init__(self):
        self._held = set()

    def __call__(self, request):
        ends = set(request.breakpoints)
        if request.body.get("prompt_cache_options", {}).get("mode") != "explicit":
            ends.add(len(request.texts) - 1)
        schema, texts = json.dumps(request.body.get("response_format")), request.texts
        sizes = {(schema, *texts[: end + 1]): len("\n".join(texts[: end + 1])) // 4 for end in sorted(ends)}
        prefixes = [prefix for prefix, size in sizes.items() if size >= 1024]
        read = max((sizes[prefix] for prefix in prefixes if prefix in self._held), default=0)
        written = max((sizes[prefix] for prefix in prefixes), default=0) - read
        self._held.update(prefixes[-4:])
        return counted(request) | {"prompt_tokens_details": {"cached_tokens": read, "cache_write_tokens": written}}


class ModelServer:
    """A reply is text, a dict (sent as JSON), an Answer, a Raw, or a function of the Request that returns one."""

    def __init__(self):
        self.requests = []
        self.fallback = by_role
        self.models = ["scripted"]
        self.shutdown_dates = {}
        self.usage = counted
        self._scripts = defaultdict(deque)
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _handler(self))
        self._server.handle_error = lambda *_: None  # Killed clients hang up.
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        self.script_errors = []
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def script(self, role, *replies):
        """Queue replies for a role. When they are used up, `fallback` answers."""
        self._scripts[role].extend(replies)

    def asked(self, role):
        return [request for request in self.requests if request.role == role]

    def close(self):
        self._server.shutdown()
        self._server.server_close()
        if self.script_errors:
            raise self.script_errors[0]

    def respond(self, request):
        self.requests.append(request)
        queue = self._scripts[request.role]
        reply = queue.popleft() if queue else self.fallback
        try:
            while callable(reply):
                reply = reply(request)
        except Exception as error:
            self.script_errors.append(error)
            return failure(400, f"The test's script raised {error!r}")
        if isinstance(reply, Raw):
            return reply
        answer = reply if isinstance(reply, Answer) else Answer(reply)
        content = json.dumps(answer.content) if isinstance(answer.content, dict) else answer.content
        message = {"role": "assistant", "content": content, "refusal": answer.refusal}
        message |= {"reasoning": answer.reasoning} if answer.reasoning else {}
        tokens = {"completion_tokens": len(content or "") // 4, **self.usage(request)}
        completion = {
            "id": f"chatcmpl-{len(self.requests)}",
            "object": "chat.completion",
            "created": 0,
            "model": request.body.get("model"),
            "choices": [{"index": 0, "message": message, "finish_reason": answer.finish_reason}],
            "usage": {"total_tokens": tokens.get("prompt_tokens", 0) + tokens["completion_tokens"], **tokens},
        }
        return Raw(200, completion)


def _handler(server):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            headers = {name.lower(): value for name, value in self.headers.items()}
            self._send(server.respond(Request(body, headers, self.path)))

        def do_GET(self):
            listed = [{"id": name, "shutdown_date": server.shutdown_dates.get(name)} for name in server.models]
            self._send(Raw(200, {"object": "list", "data": listed}))

        def _send(self, raw):
            content = (raw.body if isinstance(raw.body, str) else json.dumps(raw.body)).encode()
            self.send_response(raw.status)
            for name, value in {
                "Content-Type": "application/json",
                "Content-Length": len(content),
                **raw.headers,
            }.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(content)

        def log_message(self, *_):
            pass

    return Handler
