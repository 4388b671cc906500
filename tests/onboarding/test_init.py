import json
import re
import shlex
import subprocess

import pytest

from ecdysis_bot.api.onboarding import init
from ecdysis_bot.common.errors import UsageError
from ecdysis_bot.common.patterns import Patterns
from ecdysis_bot.config import parse_config
from ecdysis_bot.llm.prices import has_price
from ecdysis_bot.onboarding.editors import presets
from tests.onboarding.projects import BY_ADAPTER, COMMON, INSPECT, PROMPT, PROMPTFOO, PYTEST

EXTRAS = '[project.optional-dependencies]\nvoice = ["pyaudio"]\nevals = ["inspect_ai"]\n'
SOURCE = f"https://example.invalid/ecdysis-bot@{'a' * 40}"


def written_config(made, **options):
    init(made.folder, **options)
    return parse_config((made.folder / "ecdysis.toml").read_bytes())


def editable_files(made, config):
    patterns = Patterns(config.harness.editable)
    paths = (path.relative_to(made.folder).as_posix() for path in made.folder.rglob("*") if path.is_file())
    return {path for path in paths if path in patterns and not path.startswith(".git/")}


@pytest.mark.parametrize(
    ("adapter", "in_command", "editable"),
    [
        ("tau2", "uv run python ecdysis_eval.py --domain retail ", {"src/tau2/agent/llm_agent.py"}),
        ("harbor", "--path tasks --agent my_agent.main:Shell ", {"my_agent/main.py", "my_agent/system.md"}),
        ("inspect", "ecdysis_eval.py evals/requests.py@requests --model", {PROMPT}),
        ("promptfoo", "node ecdysis_eval.mjs --config promptfooconfig.yaml", {PROMPT}),
        ("pytest", "ecdysis_eval.py tests/evals", {PROMPT, "support/agent.py"}),
        ("script", f"--tasks evals/cases.jsonl --prompt {PROMPT}", {PROMPT}),
    ],
)
def test_it_finds_the_eval_and_the_agent(repository, adapter, in_command, editable):
    made = repository(BY_ADAPTER[adapter], commit=False)

    done = init(made.folder)
    config = parse_config(made.read("ecdysis.toml").encode())

    assert (done.adapter, done.config) == (adapter, config)
    assert in_command in config.collector.command
    assert editable_files(made, config) == editable
    assert config.collector.secrets in [("OPENAI_API_KEY",), ()]


@pytest.mark.parametrize("adapter", BY_ADAPTER)
def test_an_empty_repository_gets_a_valid_config_and_is_told_so(repository, adapter):
    done = init(repository({}, commit=False).folder, adapter=adapter)

    assert done.config.budget.rollouts
    assert any("No " in note and " found" in note for note in done.notes)


def test_nothing_that_judges_is_editable(repository):
    judging = ["agent/tests/test_x.py", "agent/grader.py", "agent/runEval.js", "agent/data/x.json", "agent/x.csv"]
    judging += ["prompts/judge_prompt.txt", "evals/helpers.py", "evals/prompts/rubric.md", "agent/golden_answers.md"]
    others = ["AGENTS.md", ".github/prompts/x.md", "docs/agent.md", "agent/.env", "agent/pyproject.toml"]
    harness = {"agent/loop.py", "agent/tools/[id].py", "agent/a [b].md", "evals/prompts/system.md", "prompt.txt"}
    harness |= {"evals/solver.py", "prompts/label_ticket.txt"}
    files = dict.fromkeys([*judging, *others, *harness], "x = 1\n") | {
        "agent/marks.py": "def is_correct(reply): ...\n",
        "agent/main.py": 'import os\nos.environ["ECDYSIS_OUTPUT"], "agent/examples.json"\n',
        "agent/examples.json": "[]",
        "evals/prompts.py": 'GRADER_TEMPLATE = "Is it right?"\n',
        "docs/prompt.txt": "",
    }
    made = repository(files)

    config = written_config(made)

    assert editable_files(made, config) == harness
    assert "agent/tools/**" in config.harness.editable
    assert config.collector.command.endswith("python3 agent/main.py")
    assert not (made.folder / "ecdysis_eval.py").exists()


def test_with_no_telling_names_it_offers_what_the_eval_imports(repository):
    tests = "from router import route\n\ndef test_it(): ...\n"
    made = repository({"test_routing.py": tests, "router.py": "", "deploy.py": ""})

    assert editable_files(made, written_config(made)) == {"router.py"}


def test_of_several_prompts_and_providers_it_takes_the_first(repository):
    config = {"prompts": ["file://../prompts/system.md", "file://b.txt"], "providers": [{"id": "a:b.c"}, "echo"]}
    made = repository({"checks/promptfooconfig.json": json.dumps(config), PROMPT: "", "checks/b.txt": ""})

    config = written_config(made)

    assert shlex.split(config.collector.command)[-4:] == [
        *("--filter-prompts", r"system\.md"),
        *("--filter-providers", r"^a:b\.c$"),
    ]
    assert editable_files(made, config) == {PROMPT}


@pytest.mark.parametrize(
    ("files", "start", "link"),
    [
        (INSPECT | {"uv.lock": "", "pyproject.toml": EXTRAS}, "uv run --extra evals --with openai python", ()),
        (PYTEST | {"poetry.lock": ""}, "env -u VIRTUAL_ENV", ()),
        (PYTEST | {".venv/pyvenv.cfg": ""}, 'PATH="$PWD/.venv/bin:$PATH" python3', (".venv",)),
        (
            PROMPTFOO | {"package.json": '{"devDependencies": {"promptfoo": "*"}}', "node_modules/x": ""},
            'PATH="$PWD/node_modules/.bin:$PATH" node',
            ("node_modules",),
        ),
    ],
    ids=["uv", "poetry", "venv", "npm"],
)
def test_it_runs_the_eval_as_the_project_does(repository, files, start, link):
    collector = written_config(repository(files, commit=False)).collector

    assert collector.command.startswith(start)
    assert collector.link == link
    subprocess.run(["sh", "-n", "-c", f"{collector.setup or ''}\n{collector.command}"], check=True)


def test_an_inspect_task_keeps_its_own_model(repository):
    task = INSPECT["evals/requests.py"].replace("Task(dataset", 'Task(model="mockllm/model", dataset')

    assert "--model" not in written_config(repository(INSPECT | {"evals/requests.py": task})).collector.command


def test_an_env_file_is_linked_and_only_its_names_are_written(repository):
    env = "ANTHROPIC_API_KEY=value-of-the-key\nGITHUB_TOKEN=value-too\nINSPECT_EVAL_MODEL=anthropic/big\nDEBUG=1\n"
    made = repository(INSPECT | {".env": env, ".gitignore": ".env\n"})

    collector = written_config(made).collector

    assert (collector.link, collector.secrets) == ((".env",), ("ANTHROPIC_API_KEY",))
    assert collector.command.endswith("--model anthropic/big")
    assert "value-" not in made.read("ecdysis.toml")


@pytest.mark.parametrize(
    ("manifest", "inputs"),
    [({}, "../../**"), ({"requirements.txt": "openai"}, "**"), ({"requirements.txt": "-e ../lib"}, "../../**")],
)
def test_inputs_narrow_only_to_a_folder_that_stands_alone(repository, manifest, inputs):
    assert written_config(repository(PYTEST | manifest, subfolder="apps/a")).collector.inputs == (inputs,)


def test_the_budget_works_as_written(repository):
    large = COMMON | {"evals/cases.jsonl": COMMON["evals/cases.jsonl"] * 500}
    known, unknown = written_config(repository(large)), written_config(repository({}, name="b"), model='my "own"')

    assert known.budget.usd and has_price(known.model)
    assert known.budget.rollouts > 2 * 3000
    assert (unknown.budget.usd, unknown.model.name) == (None, 'my "own"')


def test_tau2_gets_a_model_that_calls_tools_with_reasoning_off(repository):
    config = written_config(repository(BY_ADAPTER["tau2"]))
    words = shlex.split(config.collector.command)
    assert (config.model.name, words[words.index("--agent-llm") + 1]) == ("gpt-6.2-sol", "openai/gpt-6-luna")
    for option in ("--agent-llm-args", "--user-llm-args"):
        assert json.loads(words[words.index(option) + 1])["reasoning_effort"] == "none"


def test_it_keeps_what_is_there(repository):
    made = repository(PYTEST | {"ecdysis_eval.py": "# mine\n"})
    init(made.folder)
    head = made.commit({"ecdysis.toml": made.read("ecdysis.toml") + "# mine too\n"})

    again = init(made.folder, adapter="inspect", editor="codex")

    assert again.written == ()
    assert (made.read("ecdysis_eval.py"), made.head, made.git("status", "--porcelain")) == ("# mine\n", head, "")
    assert "[editor]" in again.notes[-1]


def test_workflows_are_refreshed_unless_a_person_edited_them(repository):
    made = repository(COMMON, subfolder="bot")
    init(made.folder, github=True, source=SOURCE)
    train, job = (made.path / f".github/workflows/ecdysis-{kind}.bot.yml" for kind in ("train", "job"))
    train.write_text(mine := train.read_text().replace("ubuntu-latest", "self-hosted"))
    made.write({"ecdysis.toml": made.read("ecdysis.toml").replace('"OPENAI_API_KEY"', '"NEW_API_KEY"')})

    done = init(made.folder, github=True, source=SOURCE)

    assert "secrets.NEW_API_KEY" in job.read_text() and SOURCE in job.read_text()
    assert train.read_text() == mine
    assert any("edited by hand" in note for note in done.notes)


@pytest.mark.parametrize("name", presets())
def test_an_editor_preset_starts_its_program_with_the_brief(repository, tmp_path, name):
    """A stand-in takes the program's place."""
    editor = written_config(repository(COMMON), editor=name, model="it's", base_url="http://127.0.0.1:1/v1").editor
    program = tmp_path / presets()[name].program
    program.write_text('#!/bin/sh\necho "$@ at $OPENAI_BASE_URL"; cat\n')
    program.chmod(0o755)
    env = {"PATH": f"{tmp_path}:/usr/bin:/bin", "ECDYSIS_SPEC": "the-spec-file"}

    output = subprocess.check_output(editor.command, shell=True, cwd=tmp_path, env=env, input="the brief", text=True)

    assert "the brief" in output and editor.secrets
    assert ("/it's" in output) == ("at http://127.0.0.1:1/v1" in output) == presets()[name].uses_model


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"adapter": "inspekt"}, "one of: tau2, harbor, inspect"),
        ({"editor": "vim"}, "one of: claude"),
        ({"base_url": "localhost:1"}, "must start with http"),
        ({"base_url": "https://me:password@example.invalid/v1"}, "credential"),
        ({"model": " "}, "is empty"),
        ({"source": SOURCE}, "Add --github"),
        ({"github": True, "source": "https://example.invalid/bot@main"}, "40-digit"),
    ],
)
def test_bad_options_write_nothing(repository, options, message):
    made = repository(COMMON)

    with pytest.raises(UsageError, match=message):
        init(made.folder, **options)
    assert made.git("status", "--porcelain") == ""


def test_the_printed_steps_work_from_another_folder(repository):
    made = repository(PYTEST, subfolder="my bot")
    made.git("config", "user.name", "Maintainer")
    made.git("config", "user.email", "maintainer@example.invalid")

    ran = made.cli("-C", "my bot", "init", "--github", cwd=made.path)
    [commit] = [line.partition("Commit: ")[2] for line in ran.stdout.splitlines() if "Commit: " in line]
    subprocess.run(commit, shell=True, cwd=made.path, check=True)

    assert ran.exit_code == 0 and "ecdysis-bot -C 'my bot' round" in ran.stdout
    assert made.git("status", "--porcelain") == ""


def test_regular_expressions_in_a_promptfoo_config_and_an_env_file_in_latin_1_do_no_harm(repository):
    config = {
        "prompts": [f"file://{PROMPT}"],
        "providers": [{"openai:gpt-4": {"config": {}}}, "echo"],
        "tests": [{"assert": [{"type": "regex", "value": r"[\w-.]+@example.com"}]}],
    }
    files = {"promptfooconfig.json": json.dumps(config), PROMPT: "", ".env": b"# caf\xe9\nMY_API_KEY=1\n"}

    collector = written_config(repository(files, commit=False)).collector

    assert shlex.split(collector.command)[-1] == r"^openai:gpt\-4$"
    assert "MY_API_KEY" in collector.secrets


def test_the_keys_in_comments_work_once_uncommented(repository):
    made = repository(BY_ADAPTER["script"])
    plain = written_config(made)
    config = parse_config(re.sub(r"(?m)^# (?=\[|\w+ = )", "", made.read("ecdysis.toml")).encode())
    assert config.harness.check and config.tasks.protected and config.review.focus
    assert config.model.diagnosis and config.model.editor
    assert config.gate.model_fields_set == {"confidence", "max_cost_ratio", "cost_weight", "seconds_weight"}
    assert config.gate.model_dump() == plain.gate.model_dump()
