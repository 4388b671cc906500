"""Proposes `check`: the project's own tests, as far as they are not the eval."""

import json
import re
import shlex
from contextlib import suppress
from pathlib import PurePosixPath

from ecdysis_bot.editor import file_kinds
from ecdysis_bot.onboarding.init.evals import Eval
from ecdysis_bot.onboarding.init.runtime import python_runtime
from ecdysis_bot.onboarding.init.survey import Survey

PYTEST = "-m pytest -q"


def check_command(survey: Survey, found: Eval) -> str | None:
    if found.tests_call_models:
        return None
    every = survey.matching("test_*.py", "*_test.py")
    evals = {path for path in every if path in found.sources or file_kinds.named_like_an_eval(path)}
    if not (tests := [path for path in every if path not in evals]):
        return _npm_test(survey)
    mixed = {folder for path in evals for folder in PurePosixPath(path).parents}
    places = {
        next((str(folder) for folder in reversed(PurePosixPath(path).parents[:-1]) if folder not in mixed), path)
        for path in tests
    }
    return f"{python_runtime(survey, ('pytest',)).launcher} {PYTEST} {shlex.join(sorted(places))}"


def _npm_test(survey: Survey) -> str | None:
    with suppress(ValueError, LookupError, TypeError):
        if not re.search(
            r"no test specified|promptfoo|eval", json.loads(survey.text("package.json"))["scripts"]["test"]
        ):
            return "CI=true npm test"  # Without CI, some runners wait for changes.
    return None
