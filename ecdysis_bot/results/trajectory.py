"""One run of one task, in the same shape whichever tool produced it."""

from pydantic import Field

from ecdysis_bot.common.frozen import Frozen


class ToolCall(Frozen):
    name: str
    arguments: str = ""
    failed: bool = False
    """The tool answered with an error."""


class Message(Frozen):
    role: str
    content: str = ""
    tool_calls: tuple[ToolCall, ...] = ()
    error: bool = False
    tool: str = ""
    """The tool whose reply this is."""


class Finding(Frozen):
    """Something that the grader's checks show to be wrong. A passing run can have some too."""

    name: str
    """The same words for the same mistake in any task."""
    family: str = ""
    """A broader name, under which mistakes that are each rare may still make a pattern."""
    about: str = ""
    """What in particular, such as an argument's name. It may be special to the task."""
    detail: str = ""
    """The whole of it in a sentence, which may give the answer away."""


class Trajectory(Frozen):
    task_id: str
    reward: float | None
    """None means unscored, which is not zero."""
    trial: int | None = None
    input: str = ""
    scenario: str = ""
    """What a simulated user was told to do."""
    output: str = ""
    expected: str = ""
    feedback: str = ""
    findings: tuple[Finding, ...] = ()
    """The likeliest cause first. `feedback` says the same in words."""
    messages: tuple[Message, ...] = ()
    reward_breakdown: dict[str, float] = Field(default_factory=dict)
    termination_reason: str = ""
    error: str = ""
    cost: float | None = None
    seconds: float | None = None
    skipped: bool = False
