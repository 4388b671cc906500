"""Each starter runs exactly the tasks that it is asked for, by the ids that the readers give them."""

import fnmatch
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from ecdysis_bot import skill_loader
from ecdysis_bot.common.bundled import ADAPTERS
from ecdysis_bot.results.read import read_results
from tests.support.model_server import failure
from tests.support.programs import require

WANTED = ["a,b", "a b", "a*", "x[1]", "(.+)", "é?", "7", "awkward:1", "a::b/c.py", 'say "hi" $HOME']
LOOKALIKES = ["a", "b", "ab", "x1", "éa", "007", "1"]
MANY = [f"a task with quite a long name, number {number}" for number in range(5000)]


@pytest.fixture
def start(tmp_path):
    def run(adapter, files, *arguments, tasks=None, **variables):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        output = tmp_path / f"output {len(list(tmp_path.iterdir()))}"
        output.mkdir()
        variables = {"ECDYSIS_OUTPUT": str(output), "ECDYSIS_SEED": "41", **variables}
        if tasks:
            (tmp_path / "subset").write_text(json.dumps(tasks))
            variables["ECDYSIS_TASKS"] = str(tmp_path / "subset")
        [starter] = (ADAPTERS / adapter).glob("ecdysis_eval.*")
        (tmp_path / starter.name).write_bytes(starter.read_bytes())
        command = ["node" if starter.suffix == ".mjs" else sys.executable, starter.name, *arguments]
        done = subprocess.run(command, cwd=tmp_path, env=os.environ | variables, capture_output=True, text=True)
        print(done.stdout[-3000:], done.stderr[-3000:])
        return list(read_results(output))

    return run


def ids(runs):
    return sorted(run.task_id for run in runs)


def test_inspect(start, model):
    require("inspect")
    task = f"""\
from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.scorer import includes

@task
def awkward():
    samples = [Sample(id=name, input="?", target="!") for name in {WANTED + LOOKALIKES}]
    return Task(dataset=samples, scorer=includes(), epochs=3)
"""
    server = ["--model", "openai/scripted", "--model-base-url", model.url, "-M", "responses_api=false"]

    runs = start("inspect", {"task.py": task}, "task.py@awkward", *server, tasks=WANTED + MANY, OPENAI_API_KEY="dummy")

    assert ids(runs) == sorted(WANTED)
    assert {request.body["seed"] for request in model.requests} == {41}


def test_inspect_with_several_tasks(start):
    require("inspect")
    tasks = "from inspect_ai import Task, task\nfrom inspect_ai.dataset import Sample\n" + "".join(
        f"@task\ndef {name}(): return Task([Sample('?'), Sample('?')], solver=[])\n" for name in ("one", "two")
    )

    assert ids(start("inspect", {"both.py": tasks}, "both.py", "--model", "none", tasks=["two:1"])) == ["two:1"]


def test_promptfoo(start, model):
    require("promptfoo")
    model.fallback = lambda request: request.text
    tests = [{"description": name, "vars": {"q": name}} for name in WANTED + LOOKALIKES]
    tests += [{"vars": {"q": "unnamed"}}, *({"description": "twin", "vars": {"q": q}} for q in ("one", "two"))]
    scenario = {"config": [{"vars": {"q": "French"}}, {"vars": {"q": "German"}}], "tests": [{"vars": {}}]}
    provider = {"id": "openai:chat:scripted", "config": {"apiBaseUrl": model.url, "apiKey": "dummy"}}
    config = {"prompts": ["Q: {{q}}"], "providers": [provider], "tests": tests, "scenarios": [scenario]}
    files = {"promptfooconfig.json": json.dumps(config | {"evaluateOptions": {"repeat": 2}})}

    named = {run.output.removeprefix("Q: "): run.task_id for run in start("promptfoo", files)}
    chosen = [*WANTED, *(named[q] for q in ("unnamed", "two", "German"))]

    assert len(set(named.values())) == len(tests) + 2
    assert ids(start("promptfoo", files, tasks=chosen + MANY)) == sorted(chosen)
    assert [request.body["seed"] for request in model.requests] == [41] * (len(named) + len(chosen))


@pytest.mark.parametrize("options", [[], ["-n", "1"]], ids=["alone", "with xdist"])
def test_pytest(start, options):
    tests = f"""\
import pytest

class TestIt:
    @pytest.mark.parametrize("name", {WANTED + LOOKALIKES})
    def test_one(self, name, record_property):
        record_property("task_id", "known too late")
        assert name != "a,b"
"""
    files = {"evals/test_all.py": tests, "pytest.ini": "[pytest]\naddopts = -x\n"}
    escaped = (name.encode("unicode_escape").decode() for name in WANTED)
    chosen = [f"evals.test_all.TestIt::test_one[{name}]" for name in escaped]

    assert ids(start("pytest", files, *options, tasks=chosen + MANY)) == sorted(chosen)


def test_pytest_seeds_each_test_and_limits_what_is_selected(start):
    tests = "import random\n" + "".join(f"def test_{name}(): print(random.random())\n" for name in "abcd")

    def draws(seed):
        runs = start("pytest", {"test_it.py": tests}, "-k", "not test_a", ECDYSIS_SEED=seed, ECDYSIS_LIMIT="2")
        assert ids(runs) == ["test_it::test_b", "test_it::test_c"]
        return [run.output for run in runs]

    assert draws("1") == draws("1") != draws("2")


def test_script(start, model):
    tasks = "".join(json.dumps({"id": name, "input": "?", "expected": 1}) + "\n" for name in WANTED + LOOKALIKES)
    files = {"tasks.jsonl": tasks, "prompt.md": "Hello.", "skill_loader.py": Path(skill_loader.__file__).read_text()}
    arguments = ["--tasks=tasks.jsonl", "--prompt=prompt.md", "--skills=none", "--model=m", f"--base-url={model.url}"]

    assert ids(start("script", files, *arguments, tasks=WANTED + MANY)) == sorted(WANTED)
    assert {request.body["seed"] for request in model.requests} == {41}
    assert "urllib" not in model.requests[0].headers["user-agent"]

    model.fallback = lambda request: failure(400, 'Unknown name "seed"') if "seed" in request.body else "1"
    assert [run.reward for run in start("script", files, *arguments, tasks=WANTED[:1])] == [1]


@pytest.fixture
def command_line(start, tmp_path):
    """tau2 and Harbor are not installed for the tests. A stand-in notes how it was called."""

    def of(tool, files, *arguments, **options):
        stand_in = tmp_path / "bin" / tool
        stand_in.parent.mkdir()
        stand_in.write_text(f"#!{sys.executable}\nimport json, sys\njson.dump(sys.argv[1:], open('called', 'w'))\n")
        stand_in.chmod(0o755)
        start(tool, files, *arguments, PATH=str(stand_in.parent), **options)
        return json.loads((tmp_path / "called").read_text())

    return of


def test_tau2s_command_line(command_line):
    words = command_line("tau2", {}, "--domain", "retail", tasks=WANTED + MANY)

    assert words[:3] == ["run", "--domain", "retail"]
    assert words[words.index("--seed") + 1] == "41"
    assert words[words.index("--task-ids") + 1 :] == WANTED + MANY


def test_harbors_command_line(command_line):
    files = {"tasks/folder/task.toml": '[task]\nname = "acme/named"\n'}
    words = command_line("harbor", files, "--path", "tasks", tasks=[*WANTED, "acme/named", *MANY])

    globs = [word.partition("=")[2] for word in words if word.startswith("--include-task-name=")]
    folders = [*WANTED, *LOOKALIKES, "folder"]
    assert [name for name in folders if any(fnmatch.fnmatch(name, g) for g in globs[:20])] == [*WANTED, "folder"]
    assert globs[-len(MANY) :] == MANY
