"""Wraps a collector, and raises `Paused` if the linked files change between the calls of a comparison."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import closing

from ecdysis_bot.evaluation.collectors.protocol import Call, Collected, Collector
from ecdysis_bot.repo.linked_files import LinkedFiles


class SameLinks:
    def __init__(self, collector: Collector, links: LinkedFiles) -> None:
        self._collector, self._links = collector, links

    def collect(self, calls: Sequence[Call]) -> Iterator[Collected]:
        self._links.require_unchanged(after_call=False)
        # Closing ends the calls that are still in flight.
        with closing(self._results(calls)) as results:
            for collected in results:
                self._links.require_unchanged(after_call=True)
                yield collected

    def _results(self, calls: Sequence[Call]) -> Generator[Collected, None, None]:
        yield from self._collector.collect(calls)
