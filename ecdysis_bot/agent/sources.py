"""All that a tool can reach. It holds no hidden or test task, and no file outside `editable` and `context`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from ecdysis_bot.common.files import Files
from ecdysis_bot.common.pass_mark import PassMark
from ecdysis_bot.results.trajectory import Trajectory


@dataclass(frozen=True)
class Candidate:
    """A change that an earlier round made."""

    summary: str
    diff: Callable[[], str]
    runs: Callable[[], Sequence[Trajectory]]


@dataclass(frozen=True)
class Sources:
    brief: Callable[[int], str] = lambda _: ""
    """Fitted to a number of characters."""
    files: Files = field(default_factory=dict)
    runs: Sequence[Trajectory] = ()
    pass_mark: PassMark = field(default_factory=PassMark)
    notes: Mapping[str, str] = field(default_factory=dict)
    """The diagnosis of each task that has one."""
    candidates: Callable[[], Mapping[str, Candidate]] = dict
    """By name, newest first."""
    scrub: Callable[[str], str] = str
    """Takes secrets out. Tools call it before they search or cut a text."""
