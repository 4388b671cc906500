"""`.env` files as a command may have them: without GitHub credentials."""

import io
from pathlib import Path

from ecdysis_bot.sandbox.environment import holds_github_credential
from ecdysis_bot.secrets import is_env_file


def without_github_credentials(path: Path) -> bytes | None:
    """None if the file is fine as it is."""
    if not is_env_file(path):
        return None

    from dotenv.parser import parse_stream

    lines = list(parse_stream(io.StringIO(path.read_bytes().decode("utf-8-sig", "surrogateescape"), newline="")))
    kept = [line for line in lines if not holds_github_credential(line.key or "", line.original.string)]
    return None if kept == lines else "".join(line.original.string for line in kept).encode(errors="surrogateescape")
