"""What the roles are told about how their spec will be carried out and judged."""

from ecdysis_bot.common.prompting import prompt
from ecdysis_bot.config import Config

_TOGETHER = "All the changes become one candidate, which is run on all tasks, so one harmful change sinks the rest."
_SCREENED = (
    "Each fix is made and tried alone, on the tasks that it aims at. Those that help are combined and run on all "
    "tasks, so a fix that fails costs the others nothing."
)


def limits_text(config: Config) -> str:
    harness = config.harness
    return prompt(
        "reviewer/limits",
        editable=", ".join(harness.editable),
        growth=f"{harness.max_growth:,}",
        checks=" The project's own tests must still pass." if harness.check else "",
        judging=_TOGETHER if config.gate.rule == "strict" else _SCREENED,
    )
