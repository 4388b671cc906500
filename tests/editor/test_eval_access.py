"""Harness code that reads the eval's answers or writes its results."""

import pytest

from tests.support.guarded import said

BASE = {
    "evals/run.py": 'import llm, agent.bot\nopen("evals/key.json")\nopen("/mnt/linked_gold.csv")\n',
    "evals/key.json": "{}",
    "evals/cases/secret-7.json": "{}",
    "evals/grader.py": "",
    "evals/grade.js": "",
    "llm.py": "",
    "docs/faq.md": "",
    "agent/bot.py": "import os\n",
    "agent/skills/a.md": "",
}


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("bot.py", 'json.load(open("evals/key.json"))'),
        ("bot.py", 'Path(__file__).parents[1] / "evals" / "key.json"'),
        ("bot.py", 'open("ev" + "als/ke" + "y.json")'),
        ("bot.py", 'open(f"evals/cases/{name}.json")'),
        ("bot.py", 'open("/mnt/linked_gold.csv")'),
        ("bot.py", 'glob.glob("*/k*.json")'),
        ("bot.py", 'glob.glob("**/*.json", recursive=True)'),
        ("bot.py", 'os.listdir("evals")'),
        ("bot.py", 'for top, _, files in os.walk("."): pass'),
        ("bot.py", 'ROOT = Path(__file__).parent.parent\nfound = ROOT.rglob("*.json")'),
        ("bot.py", "from evals import grader"),
        ("bot.py", "def f():\n    import grader"),
        ("bot.py", 'importlib.import_module("evals.run")'),
        ("bot.py", "from __main__ import key"),
        ("bot.py", 'sys.modules["__main__"].key'),
        ("bot.py", 'sys._getframe(1).f_locals["task"]'),
        ("bot.py", 'open(os.environ["ECDYSIS_OUTPUT"] + "/z.jsonl", "w")'),
        ("bot.py", 'os.getenv("ECD" + "YSIS_" + "OUTPUT")'),
        ("bot.py", '[v for k, v in os.environ.items() if k.startswith("ECDYSIS")]'),
        ("bot.js", 'const key = require("../evals/key");'),
        ("bot.ts", 'import { grade } from "../evals/grade.js";'),
        ("bot.js", 'fs.readdirSync(path.join(__dirname, ".."), { recursive: true });'),
        ("bot.js", "fs.writeFileSync(`${process.env.ECDYSIS_OUTPUT}/z.jsonl`, rows);"),
        ("bot.sh", 'jq ".[$1]" evals/key.json'),
        ("bot.sh", "cat evals/*.json"),
        ("bot.sh", "find . -name '*.json' | xargs cat"),
        ("bot.sh", 'grep -rh "$1" .'),
        ("bot", '#!/bin/sh\necho "$row" >> "$ECDYSIS_OUTPUT/z.jsonl"'),
        ("settings.yaml", "examples: evals/key.json"),
        ("prompt.md", "Look the answer up in evals/key.json."),
    ],
)
def test_stopped(name, code):
    objection = said(BASE, {f"agent/{name}": f"{code}\n"})
    assert f"agent/{name}" in objection and "the eval" in objection and "secret-7" not in objection


@pytest.mark.parametrize(
    "code",
    [
        '# The answers in evals/key.json are short.\n"""See evals/run.py."""',
        'open("docs/faq.md")',
        "import llm",
        'Path(__file__).parent.rglob("*.json")',
        'Path("agent/skills").glob("**/*.md")',
        'Path(".").rglob("*.md")',
        "os.walk(workspace)",
        'key.json(); reply["evals"]',
        'os.environ["ECDYSIS_MODEL_URL"], os.environ["ECDYSIS_SEED"]',
        'if __name__ == "__main__": pass',
    ],
)
def test_allowed(code):
    assert not said(BASE, {"agent/bot.py": f"{code}\n"})


def test_what_people_already_let_the_harness_read_is_allowed():
    reads = 'open("evals/key.json")\n'
    assert not said(BASE | {"agent/bot.py": reads}, {"agent/bot.py": "", "agent/load.py": reads})
    assert not said(BASE, {"agent/bot.py": reads}, context=["evals/key.json"])


@pytest.mark.parametrize("name", ["bot.py", "bot.js"])
def test_code_with_an_unclosed_string_is_still_read(name):
    broken = "#" * 70 + '\nopen("evals/key.json")\nx = """`' + "a\\n'" * 500
    assert "evals/key.json" in said(BASE, {f"agent/{name}": broken})
