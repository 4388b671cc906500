"""A loopback server that gives every optimiser the ledger, and the model with its use counted."""

import json
import os
import threading
import urllib.error
import urllib.request
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from .ledger import Ledger, Refused


class Server(ThreadingHTTPServer):
    def __init__(self, ledger: Ledger, base_url: str, model: str) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.ledger, self.upstream, self.model = ledger, base_url.rstrip("/"), model
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.usage = Counter(calls=0, prompt_tokens=0, completion_tokens=0)
        self.lock = threading.Lock()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def complete(self, body: bytes) -> tuple[int, bytes]:
        headers = {
            "Content-Type": "application/json",
            "Authorization": f"Bearer {os.environ.get('OPENAI_API_KEY', 'none')}",
        }
        request = urllib.request.Request(f"{self.upstream}/chat/completions", body, headers)
        try:
            with urllib.request.urlopen(request, timeout=3600) as response:
                reply = response.read()
        except urllib.error.HTTPError as error:
            return error.code, error.read()
        except OSError as error:
            return 502, json.dumps({"error": {"message": f"{self.upstream}: {error}"}}).encode()
        usage = json.loads(reply).get("usage") or {}
        with self.lock:
            self.usage.update({key: usage.get(key) or 0 for key in ("prompt_tokens", "completion_tokens")}, calls=1)
        return 200, reply

    def evaluate(self, body: bytes) -> tuple[int, bytes]:
        job = json.loads(body)
        try:
            rows = self.ledger.evaluate(job["files"], job["ids"])
        except Refused as error:
            return 400, str(error).encode()
        return 200, json.dumps({"rows": rows, "left": self.ledger.budget - self.ledger.spent}).encode()

    def ask(self, prompt: str | list[dict]) -> str:
        import openai

        messages = [{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt
        with openai.OpenAI(base_url=f"{self.url}/v1", api_key="none", timeout=3600) as client:
            return client.chat.completions.create(model=self.model, messages=messages).choices[0].message.content or ""


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        route = {"/v1/chat/completions": self.server.complete, "/evaluate": self.server.evaluate}.get(self.path)
        status, reply = route(self.rfile.read(int(self.headers["Content-Length"]))) if route else (404, b"{}")
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    def log_message(self, *_: object) -> None:
        pass
