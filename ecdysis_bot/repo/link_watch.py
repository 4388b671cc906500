"""Watches links that are too large to copy, and tells a person's changes from the eval's own writes."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from secrets import token_hex

from pydantic import TypeAdapter

from ecdysis_bot.common.frozen import Frozen
from ecdysis_bot.common.links import contents, holds_packages

_INSTALLED = ("lib/*/site-packages/*-info", "conda-meta/*.json", "[!.]*/package.json", "@*/*/package.json")


class _Seen(Frozen):
    state: str
    version: str
    """The state after the last change that was not the eval's."""
    is_cache: bool = False


_FILE = TypeAdapter(dict[str, _Seen])


class LinkWatch:
    def __init__(self, links: Sequence[Path], file: Path, eval_may_write: Callable[[Path], bool]) -> None:
        """What is seen is kept in `file`, so that a later run does not take the eval's writes for a change."""
        self._links, self._file, self._eval_may_write = links, file, eval_may_write
        self._seen: dict[str, _Seen] = {}
        with suppress(OSError, ValueError):
            self._seen = _FILE.validate_json(file.read_bytes())

    def versions(self) -> list[tuple[str, str]]:
        return [(str(link), self._seen[str(link)].version) for link in self._links]

    def check(self, changed_in_calls: set[Path] | None = None) -> list[Path]:
        """The links that have changed. After a call, pass those that changed in this run's earlier calls.

        One that changes in a second call is the eval's cache. From then on only changes between calls count for it.
        """
        changed, before = [], dict(self._seen)
        for link in self._links:
            state, old = _state(link), self._seen.get(str(link))
            if old and old.state == state:
                continue
            if old and changed_in_calls is not None and self._eval_may_write(link):
                if old.is_cache or link in changed_in_calls:
                    self._seen[str(link)] = old.replace(state=state, is_cache=True)
                    continue
                changed_in_calls.add(link)
            self._seen[str(link)] = _Seen(state=state, version=state, is_cache=bool(old and old.is_cache))
            changed.append(link)
        if self._seen != before:
            draft = self._file.with_suffix(f".{token_hex(4)}")
            draft.write_bytes(_FILE.dump_json(self._seen))
            draft.replace(self._file)
        return changed


def _state(link: Path) -> str:
    digest = hashlib.sha256()
    for path in contents(link):
        for mark in _change_marks(path):
            digest.update(ascii(mark).encode())
    return digest.hexdigest()


def _change_marks(path: Path) -> Iterator[object]:
    """What shows a change. For an environment that is only its list of packages, since tools keep caches there."""
    with suppress(OSError):
        if path.is_dir() and holds_packages(path):
            for marker in sorted(marker for pattern in _INSTALLED for marker in path.glob(pattern)):
                yield str(marker), marker.is_file() and marker.read_bytes()
        else:
            about = path.stat()
            yield str(path), about.st_size, about.st_mtime_ns, about.st_ino
