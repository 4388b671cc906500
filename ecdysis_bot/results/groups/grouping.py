"""Which group each failure belongs in."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ecdysis_bot.common.index import sets_by_key
from ecdysis_bot.results.groups.signatures import Signature
from ecdysis_bot.results.trajectory import Trajectory
from ecdysis_bot.results.values import shortened

_MANY_FAILURES = 20
# A group with more than this share of them explains little.
_CROWDED_SHARE = 0.4
_ENOUGH_PASSES = 5
_WRONG_ANSWER, _NO_REASON = "wrong answer", "no reason given"


class Failure(NamedTuple):
    position: int
    task: str
    signatures: dict[str, Signature]
    near_miss: str
    fallback: Signature

    @property
    def names(self) -> frozenset[str]:
        return frozenset([*self.signatures, self.near_miss, *(each.family for each in self.signatures.values())])


Key = tuple[str, ...]


def fallback(run: Trajectory) -> Signature:
    """For a failure that no signature explains."""
    if run.findings:
        return Signature(_WRONG_ANSWER, run.findings[0].detail)
    parts = {"Expected": run.expected, "Output": run.output, "Feedback": run.feedback}
    example = " ".join(f"{label}: {shortened(value, 140)}" for label, value in parts.items() if value.strip())
    return Signature(_WRONG_ANSWER if run.expected or run.feedback else _NO_REASON, example)


def _recurs(members: Iterable[Failure]) -> bool:
    return len({failure.task for failure in members}) > 1


def _merged_by_family(groups: dict[Key, list[Failure]]) -> dict[Key, list[Failure]]:
    """Groups of one task each become one if they are the same kind of mistake with different tools."""
    families: dict[str, list[Key]] = defaultdict(list)
    for key, members in groups.items():
        if (cause := members[0].signatures.get(key[0])) and cause.family and not _recurs(members):
            families[cause.family].append(key)
    for family, keys in families.items():
        if _recurs(failure for key in keys for failure in groups[key]):
            groups[(family,)] = [failure for key in keys for failure in groups.pop(key)]
    return groups


class _Rates:
    """Which runs show each signature."""

    def __init__(self, runs: Sequence[frozenset[str]]) -> None:
        self.count = len(runs)
        self._runs = sets_by_key((name, position) for position, names in enumerate(runs) for name in names)

    def rate(self, *names: str) -> float:
        """The share of runs that show all of them."""
        return len(set.intersection(*(self._runs[name] for name in names))) / self.count if self.count else 0.0


class Grouping:
    def __init__(self, failures: list[Failure], passes: list[frozenset[str]]) -> None:
        self.failures = failures
        self.passing, self.failing = _Rates(passes), _Rates([failure.names for failure in failures])
        self.tasks = sets_by_key((name, failure.task) for failure in failures for name in failure.names)
        # With few passes, only what all of them show is known to be harmless.
        least = 0.0 if len(passes) >= _ENOUGH_PASSES else 1.0
        self.harmless = {name for name in self.tasks if self.passing.rate(name) >= max(least, self.failing.rate(name))}

    def _by_cause(self) -> dict[Key, list[Failure]]:
        causes = [(self._cause(failure), failure.near_miss, failure) for failure in self.failures]
        tasks = sets_by_key(((cause, miss), failure.task) for cause, miss, failure in causes)
        groups: dict[Key, list[Failure]] = defaultdict(list)
        for cause, miss, failure in causes:
            # A near miss refines a cause, but never takes a lone task out of its group.
            refines = miss and miss not in self.harmless and (not cause or len(tasks[cause, miss]) > 1)
            groups[tuple(filter(None, [cause, miss if refines else ""])) or (failure.fallback.name,)].append(failure)
        return groups

    def groups(self) -> Iterator[tuple[Key, list[Failure]]]:
        """With many failures, the smallest groups are gathered and the largest split."""
        if len(self.failures) < _MANY_FAILURES:
            yield from self._by_cause().items()
            return
        for key, members in _merged_by_family(self._by_cause()).items():
            crowded = len(members) > _CROWDED_SHARE * len(self.failures)
            yield from self._split(key, members).items() if crowded else [(key, members)]

    def _possible_causes(self, failure: Failure) -> Iterator[str]:
        for name, signature in failure.signatures.items():
            if name not in self.harmless and (len(self.tasks[name]) > 1 or not signature.if_shared):
                yield name

    def _cause(self, failure: Failure) -> str:
        return next((name for name in self._possible_causes(failure) if not failure.signatures[name].minor), "")

    def _split(self, key: Key, members: list[Failure]) -> dict[Key, list[Failure]]:
        """By each member's next signature. One that all share, or that does not recur, splits nothing off."""
        counts = Counter(name for failure in members for name in failure.signatures)
        parts: dict[str, list[Failure]] = defaultdict(list)
        for failure in members:
            unshared = (name for name in self._possible_causes(failure) if counts[name] < len(members))
            parts[next(unshared, "")].append(failure)
        split: dict[Key, list[Failure]] = defaultdict(list)
        for name, part in parts.items():
            split[(*key, name) if name and _recurs(part) else key] += part
        return split
