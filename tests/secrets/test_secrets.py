import base64
import html
import json
from urllib.parse import quote, quote_plus

import pytest

from ecdysis_bot.config import parse_config
from ecdysis_bot.results.trajectory import Message, ToolCall, Trajectory
from ecdysis_bot.secrets import Secrets

CONFIG = parse_config(b"""
harness.editable = ["agent"]
collector = { command = "true", secrets = ["HANDSHAKE"], link = ["private", "eval.env"] }
editor.secrets = ["WHISPER"]
model = { name = "house-model-7", api_key_env = "DOORBELL" }
""")
AWKWARD = 'p@ss "wörd"/<7>+&?~~~\\x'
KEY_LINES = [base64.b64encode(bytes(range(start, start + 48))).decode() for start in (0, 50, 100)]
KEY = "\n".join(["-----BEGIN PRIVATE KEY-----", *KEY_LINES, "-----END PRIVATE KEY-----"])


@pytest.mark.parametrize(
    ("name", "value", "secret"),
    [
        *((name, "swordfish", "swordfish") for name in ("HANDSHAKE", "WHISPER", "DOORBELL", "DB_PASS", "PGPASSWORD")),
        *((name, "a1b2c3d4e5", "a1b2c3d4e5") for name in ("HF_TOKEN", "MODEL_API_KEY", "stripe_key", "TOKEN_2")),
        ("AWS_SECRET_ACCESS_KEY", "/JalrXUtnFEMI/K7MDENG/bPxRfiCY", "/JalrXUtnFEMI/K7MDENG/bPxRfiCY"),
        ("DATABASE_URL", "postgres://app:hunter%402@db/app", "hunter@2"),
        ("MIRROR", "https://0123456789abcdef0123456789@example.test", "0123456789abcdef0123456789"),
        ("ENDPOINT", "https://example.test/v1?api_key=abc123xyz&x=1", "abc123xyz"),
    ],
)
def test_secrets_in_the_environment_are_found(monkeypatch, tmp_path, name, value, secret):
    monkeypatch.setenv(name, value)
    assert Secrets.gather(CONFIG, tmp_path).scrub(f"saw {secret}.") == "saw [secret]."


@pytest.mark.parametrize("file", [".env", "eval.env", "private/.env.local"])
def test_values_in_env_files_are_secret_whatever_their_name(tmp_path, file):
    (tmp_path / "private").mkdir()
    (tmp_path / file).write_text(
        f"export TENANT='blue heron 42' # note\nTENANT=old-value-17\nSIGNER=\"{KEY}\"\nbroken line\n"
        "HOOK=https://example.test/hooks/Zx81Qw7LmN20PvB4Ks9T\nAZURE_PROJECT=sk-9f8e7d6c\n"
    )
    secrets = Secrets.gather(CONFIG, tmp_path)
    for value in (
        "blue heron 42",
        "old-value-17",
        KEY,
        "https://example.test/hooks/Zx81Qw7LmN20PvB4Ks9T",
        "sk-9f8e7d6c",
    ):
        assert secrets.scrub(value) == "[secret]"


def test_ordinary_values_mangle_nothing(monkeypatch, tmp_path):
    in_file = {
        "DEBUG": "1",
        "CACHE": "true",
        "OPENAI_API_KEY": "EMPTY",
        "STAGE": "production",
        "PORT": "8080",
        "MODEL": "Nous/Hermes-3-405B",
        "JUDGE": "openai/gpt-4o-mini",
        "AGENT": "house-model-7",
        "TASKS": "data/tasks.jsonl",
        "OUT": "./runs/latest",
        "OPENAI_BASE_URL": "http://localhost:8000/v1",
    }
    in_environment = {
        "DOORBELL": "not-needed",
        "MAX_TOKENS": "128000",
        "TOKENIZERS_PARALLELISM": "false",
        "SORT_KEY": "accuracy",
        "GOOGLE_APPLICATION_CREDENTIALS": str(tmp_path),
        "GIT_CONFIG_KEY_0": "safe.directory",
        "GIT_AUTHOR_NAME": "The Night Shift",
        "DATABASE_URL": "postgres://postgres:postgres@db/app",
    }
    (tmp_path / ".env").write_text("".join(f"{name}={value}\n" for name, value in in_file.items()))
    for name, value in in_environment.items():
        monkeypatch.setenv(name, value)
    text = " ".join([*in_file.values(), *in_environment.values()])
    assert Secrets.gather(CONFIG, tmp_path).scrub(text) == text


@pytest.mark.parametrize(
    "encode", [str, repr, json.dumps, lambda text: json.dumps(json.dumps(text)), quote, quote_plus, html.escape]
)
def test_escaped_forms_are_scrubbed(encode):
    secrets = Secrets([AWKWARD])
    assert secrets.scrub(encode(AWKWARD)).strip("'\"\\") == "[secret]"
    assert secrets.found_in(b"\xff" + encode(AWKWARD).encode())


@pytest.mark.parametrize("encode", [base64.b64encode, base64.urlsafe_b64encode])
@pytest.mark.parametrize("before", ["", "a", "ab", "user:"])
def test_base64_is_scrubbed_at_any_offset(encode, before):
    left = Secrets([AWKWARD]).scrub(encode(f"{before}{AWKWARD}\n".encode()).decode()).replace("[secret]", "")
    assert len(left) <= len(before) * 4 // 3 + 6


def test_base64_in_lines_is_scrubbed():
    value = "sk-" + "".join(KEY_LINES)
    assert len(Secrets([value]).scrub(base64.encodebytes(value.encode()).decode())) < 50


def test_each_line_of_a_key_is_scrubbed():
    printed = "".join(f"  log: {line}\r\n" for line in KEY.splitlines()[:3])
    assert Secrets([KEY]).scrub(printed) == "  log: -----BEGIN PRIVATE KEY-----\r\n" + "  log: [secret]\r\n" * 2


def test_a_secret_that_holds_another_goes_whole():
    assert Secrets(["abc123", "abc123-and-more"]).scrub("abc123-and-more") == "[secret]"


def test_models_are_scrubbed_at_every_depth():
    def trajectory(text):
        message = Message(role="tool", tool_calls=(ToolCall(name="get", arguments=text),))
        return Trajectory(task_id="7", reward=0.5, error=text, messages=(message,), reward_breakdown={text: 1})

    assert Secrets(["abc123"]).scrub_model(trajectory("key abc123")) == trajectory("key [secret]")
