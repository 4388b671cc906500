"""mini-swe-agent with its own prompts for plain text. What it keeps is its folder.

The model class is ours, so litellm, with its telemetry and price look-ups, is never loaded.
"""

import os
import shlex
import subprocess
import sys
from pathlib import Path

from ..files import read
from ..ledger import ROOT
from ..server import Server

TASK = """Improve the agent in agent/, so that it scores as high as possible on unseen tasks like those of the eval.
{scope}

Read README.md. Only changes under agent/ count, and the unit tests must pass: `python -m unittest discover -s tests`.
`python evaluate.py {url} [TASK_ID...]` runs those tasks, or all {count} ({first} to {last}), and writes results.jsonl.
Each run of one task is a rollout, and you have {budget}. Results may vary between runs."""


def confined(folder: Path) -> list[str]:
    """A bubblewrap command that shows only the system, Python and the folder."""
    command = ["bwrap", "--unshare-all", "--share-net", "--die-with-parent", "--clearenv"]
    command += ["--dev", "/dev", "--proc", "/proc", "--tmpfs", "/tmp"]
    for path in (
        "/usr",
        "/bin",
        "/lib",
        "/lib64",
        "/etc/alternatives",
        "/etc/ld.so.cache",
        sys.base_prefix,
        sys.prefix,
    ):
        command += ["--ro-bind-try", path, path]
        if ROOT.is_relative_to(path):
            command += ["--tmpfs", str(ROOT / "benchmarks")]
    path = f"{Path(sys.executable).parent}:/usr/bin:/bin"
    return [*command, "--bind", str(folder), "/harness", "--chdir", "/harness", "--setenv", "PATH", path]


def optimise(server: Server, folder: Path) -> None:
    os.environ |= {"MSWEA_SILENT_STARTUP": "1", "MSWEA_GLOBAL_CONFIG_DIR": str(folder.with_name("mini"))}
    import yaml
    from minisweagent import package_dir
    from minisweagent.agents.default import DefaultAgent
    from minisweagent.environments.local import LocalEnvironment
    from minisweagent.models.utils.actions_text import format_observation_messages, parse_regex_actions

    config = yaml.safe_load((package_dir / "config/default.yaml").read_text())
    subprocess.run([*confined(folder), "python", "-c", ""], check=True)

    class Model:
        def query(self, messages: list[dict]) -> dict:
            text = server.ask([{"role": message["role"], "content": message["content"]} for message in messages])
            actions = parse_regex_actions(
                text,
                action_regex=r"```mswea_bash_command\s*\n(.*?)\n```",
                format_error_template=config["model"]["format_error_template"],
            )
            return {"role": "assistant", "content": text, "extra": {"actions": actions}}

        def format_message(self, **message: object) -> dict:
            return message

        def format_observation_messages(self, message: dict, outputs: list[dict], variables: dict) -> list[dict]:
            return format_observation_messages(outputs, observation_template=config["model"]["observation_template"])

        def get_template_vars(self) -> dict:
            return {}

        def serialize(self) -> dict:
            return {}

    class Shell(LocalEnvironment):
        def execute(self, action: dict) -> dict:
            return super().execute({"command": shlex.join([*confined(folder), "bash", "-c", action["command"]])})

    ledger = server.ledger
    ledger.kept = lambda: read(folder)
    settings = config["agent"] | {"step_limit": 250, "output_path": folder.with_name("trajectory.json")}
    task = TASK.format(
        scope=ledger.workload.scope,
        url=server.url,
        count=len(ledger.ids),
        first=ledger.ids[0],
        last=ledger.ids[-1],
        budget=ledger.budget,
    )
    status = DefaultAgent(Model(), Shell(timeout=1800), **settings).run(task)["exit_status"]
    if status not in ("Submitted", "LimitsExceeded"):
        raise RuntimeError(f"the coding agent ended with {status}")
