"""How the project runs its code, both on this machine and on a bare Actions runner."""

import shlex
import shutil
import tomllib

from ecdysis_bot.common.frozen import Frozen
from ecdysis_bot.onboarding.init.survey import Survey


class Runtime(Frozen):
    launcher: str
    """What goes before the script's path."""
    setup: str | None = None
    link: tuple[str, ...] = ()


def on_actions(command: str) -> str:
    """Installing is left to the user on their own machine."""
    return f'test -z "$GITHUB_ACTIONS" || {command}'


def python_runtime(survey: Survey, packages: tuple[str, ...]) -> Runtime:
    """`packages` are the eval tool's, which a project may not list."""
    if survey.nearest("uv.lock"):
        options = dict.fromkeys(_uv_option(survey, package) for package in packages)
        return Runtime(launcher=" ".join(filter(None, ["uv run", *options, "python"])))
    if survey.nearest("poetry.lock"):
        # Poetry would otherwise install the checkout into the user's active environment.
        poetry = "env -u VIRTUAL_ENV -u CONDA_PREFIX POETRY_VIRTUALENVS_IN_PROJECT=true poetry"
        steps = [on_actions("uv tool install poetry"), f"{poetry} install"]
        return Runtime(launcher=f"{poetry} run python", setup=_in_turn(steps))
    wanted = [*_requirements(survey), *packages]
    setup = on_actions(f"python3 -m pip install {shlex.join(wanted)}") if wanted else None
    if marker := survey.nearest(".venv/pyvenv.cfg") or survey.nearest("venv/pyvenv.cfg"):
        venv = marker.removesuffix("/pyvenv.cfg")
        return Runtime(launcher=f'PATH="$PWD/{venv}/bin:$PATH" python3', setup=setup, link=(venv,))
    return Runtime(launcher="python3", setup=setup)


def node_runtime(survey: Survey, packages: tuple[str, ...]) -> Runtime:
    manifest = survey.text("package.json")
    unlisted = [name for name in packages if f'"{name}":' not in manifest]
    steps = [f"test -d node_modules || {_node_installer(survey)}"] if 'dependencies"' in manifest.lower() else []
    link = ("node_modules",) if (survey.path / "node_modules").is_dir() else ()
    if not unlisted:
        launcher = 'PATH="$PWD/node_modules/.bin:$PATH" node' if packages else "node"
    elif all(map(shutil.which, unlisted)):
        launcher = "node"
        steps.append(on_actions(f"npm install --global {' '.join(unlisted)}"))
    else:
        launcher = f"npx --yes{''.join(f' --package {name}' for name in unlisted)} -- node"
    return Runtime(launcher=launcher, setup=_in_turn(steps), link=link)


def _uv_option(survey: Survey, package: str) -> str:
    """What it takes for `uv run` to have this package."""
    try:
        manifest = tomllib.loads(survey.text(survey.nearest("pyproject.toml") or ""))
    except tomllib.TOMLDecodeError:  # uv will say what is wrong with it.
        return ""
    project, groups = manifest.get("project", {}), manifest.get("dependency-groups", {})
    lists = {
        "": [project.get("dependencies"), groups.get("dev")],
        **{f"--group {shlex.quote(name)}": group for name, group in groups.items()},
        **{f"--extra {shlex.quote(name)}": extra for name, extra in project.get("optional-dependencies", {}).items()},
    }
    offering = (option for option, listed in lists.items() if package in str(listed).replace("_", "-"))
    return next(offering, f"--with {package}")


def _requirements(survey: Survey) -> list[str]:
    if survey.has("requirements.txt"):
        return ["-r", "requirements.txt"]
    return ["-e", "."] if "[project]" in survey.text("pyproject.toml") or survey.has("setup.py") else []


def _node_installer(survey: Survey) -> str:
    installers = {
        "pnpm-lock.yaml": "npx --yes pnpm install",
        "yarn.lock": "yarn install",
        "package-lock.json": "npm ci",
    }
    return next((command for lock, command in installers.items() if survey.has(lock)), "npm install")


def _in_turn(steps: list[str]) -> str | None:
    return " &&\n".join(f"({step})" for step in steps) if len(steps) > 1 else next(iter(steps), None)
