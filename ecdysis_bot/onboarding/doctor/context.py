"""Whether the models will see the prompts and the code that the runs show the agent to use."""

from collections.abc import Mapping, Sequence

from ecdysis_bot.common.phrases import some
from ecdysis_bot.editor.editable import Editable
from ecdysis_bot.onboarding.doctor.result import CheckResult, passed, warning
from ecdysis_bot.onboarding.unseen import used_by_runs
from ecdysis_bot.results.trajectory import Trajectory


def check(runs: Sequence[Trajectory], texts: Mapping[str, str], editable: Editable) -> CheckResult:
    if not (used := used_by_runs(runs, texts, editable.files.keys())):
        return passed("context", "The runs point to no prompt or tool outside `editable` and `context`.")
    return warning(
        "context",
        f"The models cannot see files that the runs use: {some([f'{path} {why}' for path, why in used.items()], 5)}. "
        "Add them to `editable` if a round may change them, or else to `context`.",
    )
