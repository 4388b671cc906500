"""The HTTP side of the embedded model, on loopback only."""

import json
import threading
from collections.abc import Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from pydantic import ValidationError

from ecdysis_bot.llm.embedded.chat_format import ChatRequest, Completion, Refusal


class ChatServer(ThreadingHTTPServer):
    # Collectors send their requests all at once, and the default backlog is 5.
    request_queue_size = 128

    def __init__(self, complete: Callable[[ChatRequest], Completion]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self._complete = complete
        self._lock = threading.Lock()

    @property
    def base_url(self) -> str:
        return f"http://127.0.0.1:{self.server_port}/v1"

    def answer(self, path: str, body: bytes) -> Completion:
        if path != "/v1/chat/completions":
            raise Refusal("The embedded model serves only POST /v1/chat/completions.", status=404)
        try:
            request = ChatRequest.model_validate_json(body)
        except ValidationError as error:
            problems = (f"{'.'.join(map(str, found['loc'])) or 'body'}: {found['msg']}" for found in error.errors())
            raise Refusal(f"The embedded model cannot take this request. {'; '.join(problems)}") from error
        try:
            with self._lock:
                return self._complete(request)
        except RuntimeError as error:
            raise Refusal(f"The embedded model failed: {error}", status=500, kind="server_error") from error


class _Handler(BaseHTTPRequestHandler):
    server: ChatServer

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        try:
            self._reply(200, self.server.answer(self.path, body).body())
        except Refusal as refusal:
            self._reply(refusal.status, refusal.body)

    def _reply(self, status: int, body: dict[str, Any]) -> None:
        data = json.dumps(body).encode()
        with suppress(ConnectionError):  # The client gave up waiting.
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)

    def log_message(self, format: str, *args: Any) -> None:
        """The client reports what matters; a line per request would be noise."""
