"""The checkout's editable paths to mount over the user's tree, so that a path into that tree reads the checkout."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path

from ecdysis_bot.common.patterns import Patterns
from ecdysis_bot.repo.repository import Repository

MOST_MOUNTS = 100
"""Each one slows the start of a call, and more so the more there are."""


class Overlay:
    def __init__(self, repository: Repository, editable: Sequence[str]) -> None:
        self._repository = repository
        self._roots = Patterns(editable, repository.folder).roots()

    def of(self, checkout: Path) -> dict[Path, Path]:
        """Paths in the user's tree, each with the one that stands in for it."""
        paths = (path for root in self._roots for path in self._coverable(Path(root), checkout))
        return {self._repository.root / path: checkout / path for path in islice(paths, MOST_MOUNTS)}

    @cached_property
    def _untracked(self) -> set[Path]:
        """No mount may cover these: a virtual environment, data, the originals of links."""
        listing = self._repository.git("ls-files", "-z", "--others", "--directory", "--", *self._roots)
        paths = {Path(name) for name in listing.split("\0") if name}
        return {Path(".git"), *(path for path in paths if path.name not in ("__pycache__", ".DS_Store"))}

    @cached_property
    def _mixed_folders(self) -> set[Path]:
        return {parent for path in self._untracked for parent in path.parents}

    def _coverable(self, path: Path, checkout: Path) -> Iterator[Path]:
        both = (self._repository.root / path, checkout / path)
        if path in self._untracked or any(each.resolve() != each for each in both):
            return
        if path in self._mixed_folders and both[1].is_dir():
            for child in sorted(both[1].iterdir()):
                yield from self._coverable(path / child.name, checkout)
        elif all(map(Path.is_dir, both)) or all(map(Path.is_file, both)):
            yield path
