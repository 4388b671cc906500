"""What a night on GitHub Actions starts, and the minutes that it takes."""

import math
from collections.abc import Sequence

from ecdysis_bot.config import Config
from ecdysis_bot.github.refusals import USE_AN_APP
from ecdysis_bot.onboarding.doctor.result import CheckResult, passed, warning
from ecdysis_bot.report.wording import some

FREE_MINUTES = 2000
"""A month, for private repositories on GitHub Free."""


def merges_start_workflows(workflows: Sequence[str], has_app: bool) -> CheckResult:
    if has_app:
        return passed("ci", "The bot acts as a GitHub App, so its pull requests and merges start your workflows.")
    text = "A merge made with GITHUB_TOKEN starts no CI or deploy workflow"
    if not workflows:
        return passed("ci", f"{text}. None here runs on a push or a pull request.")
    return warning("ci", f"{text}, so {some(workflows, 5)} would not run. {USE_AN_APP}")


def dispatches(config: Config) -> tuple[int, int]:
    """Those of a round with three fixes that merges: of the eval, and of `check` and an outside editor."""
    evals, checks, edits = (3, 1, 1) if config.gate.rule == "strict" else (10, 4, 3)
    return evals, checks * bool(config.harness.check) + edits * bool(config.editor.command)


def minutes(config: Config, seconds: float, last_rollouts: int, is_public: bool) -> CheckResult:
    """`seconds` is for one rollout. The train job is billed for as long as it waits for the eval's jobs."""
    jobs, budget = config.collector.jobs, config.budget
    rollouts, basis = last_rollouts, "like the last round's"
    if budget.rollouts and not 0 < rollouts <= budget.rollouts:
        rollouts, basis = budget.rollouts, "the whole budget"
    elif not rollouts:
        rollouts, basis = 100, "as an example, since no budget limits them"
    waiting = min(rollouts * seconds / 60 / jobs, budget.minutes or math.inf)
    evals, others = dispatches(config)
    # A job installs the bot and is billed in whole minutes, so each adds about one, and the train job waits as long.
    starts = evals * jobs + others
    night = math.ceil(waiting * jobs) + math.ceil(waiting) + starts + evals + others
    text = (
        f"A night of {rollouts:,} rollouts ({basis}) at {seconds:.3g} s each takes about {night:,} Actions minutes, or "
        f"{30 * night:,} a month. That counts a minute to start each of about {starts} jobs. The model's calls, "
        "`setup`, `check` and waiting for required checks come on top."
    )
    if is_public:
        return passed("minutes", f"{text} Standard runners are free in a public repository.")
    if 30 * night <= FREE_MINUTES:
        return passed("minutes", text)
    return warning(
        "minutes",
        f"{text} GitHub Free includes about {FREE_MINUTES:,} for private repositories. To use fewer, lower `rollouts` "
        "in [budget], or schedule fewer nights.",
    )
