"""What an action gives back. It is cut only when a request is built, and then says how to get the rest."""

from collections.abc import Callable
from dataclasses import dataclass

from ecdysis_bot.agent.actions import Action
from ecdysis_bot.common.phrases import clip


@dataclass(frozen=True)
class Result:
    text: str
    source: Action | None = None
    """An action that gives this text again, at no cost."""
    heading: str = ""
    start: int = 0

    def __len__(self) -> int:
        return len(self.heading) + 1 + len(self.text[self.start :])

    def within(self, characters: int) -> str:
        text = self.text[self.start :]
        if len(self) > characters:
            text = (
                self._first(text, characters - len(self.heading), self.source)
                if self.source
                else clip(text, characters)
            )
        return f"{self.heading}\n{text}" if self.heading else text

    def _first(self, text: str, characters: int, source: Action) -> str:
        def note(shown: int) -> str:
            rest = source.tag(**{"from": self.start + shown})
            return f"\n[Cut: {len(text) - shown:,} more characters. To go on: {rest}]"

        most = max(0, characters - len(note(characters)))
        shown = text.rfind("\n", most // 2, most) + 1 or most
        return text[:shown].removesuffix("\n") + note(shown)


Tool = Callable[[Action], Result]


def paged(action: Action, text: str, heading: str = "") -> Result:
    """The result of an action that only reads, and so may be sent again with `from`."""
    return Result(text, action, heading, max(0, action.number("from", 0)))
