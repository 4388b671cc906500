"""The file that carries skills from one harness to another. Whoever wrote it is not trusted."""

from typing import Literal

from pydantic import ValidationError

from ecdysis_bot.common.errors import UsageError
from ecdysis_bot.common.frozen import Frozen
from ecdysis_bot.memory.skills import StoredSkill
from ecdysis_bot.report.text import one_line


class Bundle(Frozen):
    version: Literal[1] = 1
    scope: str
    """The scope of the harness that it was exported from."""
    skills: tuple[StoredSkill, ...]

    def check_scope(self, scope: str) -> None:
        """Advice for one job can harm another in ways that the other's tasks do not measure."""
        for theirs in (skill.scope or self.scope for skill in self.skills):
            if one_line(theirs).casefold() != one_line(scope).casefold():
                raise UsageError(
                    f"These skills were learned for {_named(theirs)}, and this harness has {_named(scope)}. "
                    "Nothing was imported. Pass --any-scope to have the gate judge them anyway."
                )


def parse_bundle(content: bytes, name: str) -> Bundle:
    try:
        return Bundle.model_validate_json(content)
    except ValidationError as error:
        first = error.errors()[0]
        cause = ": ".join(filter(None, [".".join(map(str, first["loc"])), first["msg"]]))
        raise UsageError(
            f"{name} is not a skills bundle that this release can read ({cause}). "
            "Make one with `ecdysis-bot skills export`."
        ) from None


def _named(scope: str) -> str:
    return f'the scope "{one_line(scope, 200)}"' if scope.strip() else "no stated scope"
