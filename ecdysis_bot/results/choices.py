"""Which score, prompt and provider count, where results hold several."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from ecdysis_bot.common.errors import UsageError
from ecdysis_bot.common.progress import log
from ecdysis_bot.results.problems import Unreadable
from ecdysis_bot.results.values import shown

Kind = Literal["metric", "prompt", "provider"]
_NOUNS = {"metric": "score", "prompt": "prompt", "provider": "agent or provider"}


@dataclass
class Choices:
    """Readers ask it which runs and scores count. At the end, `finish` raises if a choice was ambiguous."""

    metric: str | None = None
    prompt: str | None = None
    provider: str | None = None
    lenient: bool = False
    """Pool prompts and providers, with a warning. For `analyze`, never for the gate."""
    brief: bool = False
    """Readers may save time by leaving out what the user said and what tools answered without error."""

    _headline: str | None = None
    _offered: dict[Kind, dict[str, None]] = field(default_factory=lambda: defaultdict(dict))
    _matched: set[Kind] = field(default_factory=set)
    _ambiguous: set[Kind] = field(default_factory=set)
    _taken: dict[tuple[Kind, str], str] = field(default_factory=dict)
    _suites: dict[str, str] = field(default_factory=dict)
    _notes: dict[str, None] = field(default_factory=dict)

    def score(self, scores: Mapping[str, Any], task: str, default: str | None = None) -> Any:
        """The one that is the reward, or None if this run lacks it."""
        self._offered["metric"].update(dict.fromkeys(scores))
        if self.metric is not None:
            if self.metric in scores:
                self._matched.add("metric")
            return scores.get(self.metric)
        if default is not None and (default in scores or default == self._headline):
            return scores.get(default)
        for name in scores:
            self._take("metric", task, name)
        return next(iter(scores.values()), None)

    def headline(self, scores: Collection[str]) -> str | None:
        """In a lenient reading, the first of several scores, as the tool's own report shows. Adds a warning."""
        if self.lenient and self.metric is None and self._headline is None and len(scores) > 1:
            self._headline = next(iter(scores))
            self.note(f"its scores are {', '.join(scores)}. The first is used here; `--metric` chooses another.")
        return self._headline

    def admits(self, kind: Kind, task: str, name: str, aliases: Collection[str] = ()) -> bool:
        """Whether a run of `task` under this prompt or provider counts."""
        if not name:
            return True
        self._offered[kind][name] = None
        if getattr(self, kind) not in (None, name, *aliases):
            return False
        self._matched.add(kind)
        self._take(kind, task, name)
        return True

    def task(self, task: str, suite: str) -> str:
        """The id, kept apart from the same id in another suite."""
        first = self._suites.setdefault(task, suite)
        if first == suite:
            return task
        clash = f"the suites {shown(first)} and {shown(suite)} use the same task ids"
        if not self.lenient:
            raise Unreadable(f"{clash}. Run one suite, or give the tasks different ids.")
        self.note(f"{clash}, so those of the second are shown with its name.")
        return f"{suite}:{task}"

    def note(self, remark: str) -> None:
        self._notes[remark] = None

    def finish(self, place: str) -> None:
        refusals = []
        for kind, offered in self._offered.items():
            listed = ", ".join(shown(name, 100) for name in list(offered)[:30]) + (", …" if len(offered) > 30 else "")
            how = f"Choose one with `{kind}` under [collector] in ecdysis.toml, or with `analyze --{kind}`."
            several = f"it holds more than one {_NOUNS[kind]}: {listed}."
            if offered and (wanted := getattr(self, kind)) is not None and kind not in self._matched:
                refusals.append(f"it has no {_NOUNS[kind]} {shown(wanted)}, only {listed}. {how}")
            elif kind in self._ambiguous and self.lenient and kind != "metric":
                self.note(f"{several} They are pooled here as trials of the same tasks, but a round needs one. {how}")
            elif kind in self._ambiguous:
                refusals.append(f"{several} {how}")
        if refusals:
            raise UsageError(f"{place}: {' Also, '.join(refusals)}")
        for remark in self._notes:
            log.warning("%s: %s", place, remark)

    def _take(self, kind: Kind, task: str, name: str) -> None:
        # Tasks may each have a provider or a score of their own. It is unclear only when one task has two.
        if self._taken.setdefault((kind, task), name) != name:
            self._ambiguous.add(kind)
