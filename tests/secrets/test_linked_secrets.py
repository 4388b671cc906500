"""Whatever `link` brings in is scrubbed, and a dataset stays readable."""

import json
from hashlib import sha256

import pytest

from ecdysis_bot.config import Config
from ecdysis_bot.editor.editable import Editable
from ecdysis_bot.secrets import Secrets
from tests.secrets.test_secrets import KEY, KEY_LINES
from tests.support.harness import EVAL, Harness
from tests.support.workplace import write

TOKEN = "made-up-" + "7Pq2Rs6TuK9vXw3Lm"
WORDS = "correct-horse-battery"


def config(*link):
    return Config(harness={"editable": ["**"]}, collector={"command": "true", "link": link}, model={"name": "any"})


@pytest.mark.parametrize(
    "pattern",
    [
        *("conf", "conf/", "/conf", "./conf", "conf/**", "c*", "**", "conf/*/.env*", "**/.env.*", "*/[d]eep"),
        *("conf/deep/.env.local", "/conf/deep/.env.?ocal", "../sub [1]/conf", "conf/**/*.local"),
    ],
)
def test_every_way_to_write_a_link_is_scrubbed_and_not_editable(tmp_path, pattern):
    folder = tmp_path / "sub [1]"
    write(folder, {"conf/deep/.env.local": f"SHOP={WORDS}\n"})
    assert Secrets.gather(config(pattern), folder, tmp_path).scrub(WORDS) == "[secret]"
    assert pattern.startswith("..") or not Editable(config(pattern))("conf/deep/.env.local")


def test_symlinks_are_followed_and_packages_are_not_read(tmp_path):
    write(tmp_path, {"outside/one": f"SHOP={WORDS}\n", "outside/more/token": TOKEN})
    packaged = {"env/pyvenv.cfg": "", "env/lib/.env": "A=in-a-package-1", "node_modules/a/.env": "A=in-a-package-2"}
    write(tmp_path / "repo/all", packaged)
    for name, target in {".env": "outside/one", "more": "outside/more", "up": "repo/all", "me": "repo/all/me"}.items():
        (tmp_path / "repo/all" / name).symlink_to(tmp_path / target)
    secrets = Secrets.gather(config("all", "**/.env"), tmp_path / "repo")
    assert secrets.scrub(f"{WORDS} {TOKEN} in-a-package-1 in-a-package-2") == (
        "[secret] [secret] in-a-package-1 in-a-package-2"
    )


@pytest.mark.parametrize(
    ("name", "text", "secret"),
    [
        (".streamlit/secrets.toml", '[shop]\nlogin = "{}"', WORDS),
        ("credentials.json", '{{"installed": {{"shop": "{}"}}}}', WORDS),
        ("credentials.csv", "User name,Secret access key\nme,{}", WORDS),
        ("secrets/shop", "{}\n", WORDS),
        ("config.yaml", "shop:\n  apiKey: {} # live\n", WORDS),
        ("config.yaml", "db:\n  password: >-\n    {}\n", "two plain words"),
        ("config.yaml", "api_keys:\n  shop: {}\n", WORDS),
        ("config.yaml", "shop: {}\n", TOKEN),
        ("config.yaml", "providers:\n- name: shop\n  api_key: {}\n", WORDS),
        ("config.yaml", "headers:\n- 'Authorization: Bearer {}'\n", TOKEN),
        ("config.yaml", "{{{{ template }}}}\n  token: {}\n- broken", WORDS),
        (".env.json", '{{"SHOP_TOKEN": "{}"}}', WORDS),
        ("local.json", '{{"db": "postgres://app:{}@db/app"}}', WORDS),
        ("big.json", '{{"rows": "' + "text " * 20000 + '", "shop_api_key": "{}"}}', WORDS),
        ("app.ini", "[shop]\npassword = {}\n", "swordfish"),
        ("app.properties", "shop.access.token={}\n", WORDS),
        ("local_settings.py", "SHOP_KEY = '{}'\n", WORDS),
        ("keys.sh", "export SHOP_TOKEN={}\n", WORDS),
        ("app.xml", "<shop><password>{}</password></shop>", WORDS),
        (".npmrc", "//registry.example.test/:_authToken={}\n", TOKEN),
        (".netrc", "machine example.test login me password {}\n", "swordfish"),
        ("notes.txt", "For the shop, use {} until May.\n", "sk-" + "7Pq2Rs6TuK9vXw3Lm"),
        ("shop.txt", "{}\n", TOKEN),
        ("shop", "{}\n", sha256(b"").hexdigest()),
        ("api_key.txt", "{}\n", WORDS),
        ("signer", KEY, KEY_LINES[1]),
        ("account.json", "{" + json.dumps({"private_key": KEY}) + "}", KEY_LINES[1]),
    ],
    ids=lambda value: value[:20],
)
def test_a_secret_is_found_in_any_format(tmp_path, name, text, secret):
    write(tmp_path, {name: text.format(secret)})
    assert Secrets.gather(config(name), tmp_path).scrub(f"saw {secret}.") == "saw [secret]."


@pytest.mark.parametrize("rows", [3, 30, 3000])
def test_a_dataset_is_not_mangled(tmp_path, rows):
    records = [
        {
            "id": sha256(bytes(n)).hexdigest(),
            "key": f"order-{n:08}",
            "question": f"I forgot my password: where is parcel {n}? The secret: patience.",
            "answer_key": f"The parcel is in depot {n}",
            "token": "running",
            "url": f"https://example.test/orders/{n}",
        }
        for n in range(rows)
    ]
    settings = {"model": "Qwen/Qwen2.5-7B-Instruct", "max_tokens": 128000, "greeting": "Welcome to the shop"}
    files = {
        "data/tasks.jsonl": "\n".join(map(json.dumps, records)),
        "data/tasks.json": json.dumps(records, indent=1),
        "data/tasks.csv": "\n".join(",".join(row) for row in (records[0], *(each.values() for each in records))),
        "data/ids.txt": "\n".join(record["id"] for record in records),
        "data/faq.md": "# Passwords\n\nPassword: forgotten? Ask support.\nThe key: kindness\n\nInternationalization\n",
        "data/config.json": json.dumps(settings),
        "data/label.txt": "refund_requested\n",
    }
    write(tmp_path, files)
    secrets = Secrets.gather(config("data"), tmp_path)
    assert {name: secrets.scrub(text) for name, text in files.items()} == files


def test_a_linked_secret_reaches_neither_the_model_nor_the_history(tmp_path, model):
    harness = Harness(tmp_path / "repo", model.url, subfolder="agents/shop")
    telling = EVAL.replace('"no idea"', 'Path("../../private/shop.yaml").read_text()')
    harness.commit({"eval.py": telling, "../../.gitignore": "private\n"})
    harness.configure(collector={"link": ["../../priv*/*.yaml"]})
    harness.write({"../../private/shop.yaml": f"api_key: {WORDS}\n"})
    assert harness.round().status == "merged"
    assert "api_key: [secret]" in model.asked("analyst")[0].text
    assert WORDS not in str(model.requests) + harness.git("log", "--all", "--patch")


def test_a_github_token_in_a_nested_env_file_is_out_of_reach(confined):
    write(confined.path, {"conf/deep/.env": "A=1\nGITHUB_TOKEN=none\n"})
    command = f"cat conf/deep/.env; cd '{confined.path.parent}'; cat */conf/deep/.env"
    assert confined.outputs(command, link=["conf"]) == ["A=1"]
