"""Clean checkouts for collector calls, kept in a scratch folder and used again while their `inputs` match."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from ecdysis_bot.common.errors import EcdysisError
from ecdysis_bot.config import Config
from ecdysis_bot.repo.export import export
from ecdysis_bot.repo.linked_files import LinkedFiles
from ecdysis_bot.repo.repository import Repository
from ecdysis_bot.repo.snapshot import Snapshot
from ecdysis_bot.sandbox.scratch import explain_full_disk, remove, scratch_folder


@dataclass(eq=False)
class Checkout:
    """A folder for one call at a time. All of them exist from the start, so that each can be hidden from the others."""

    place: Path
    others: list[Path]
    spare: Path
    """An untouched second copy, made only once a call has changed a committed file."""
    commit: str = ""
    inputs: str = ""
    clean: Snapshot | None = None

    @property
    def root(self) -> Path:
        return self.place / "checkout"


class Checkouts:
    def __init__(self, repository: Repository, config: Config, links: LinkedFiles) -> None:
        self._repository, self._config, self._links = repository, config, links
        self._idle: list[Checkout] = []
        """The longest unused first."""
        self._opened = False
        self._lock = threading.Condition()
        self._cleanup = ExitStack()

    def close(self) -> None:
        self._cleanup.close()
        self._idle, self._opened = [], False

    @contextmanager
    def use(self, commit: str, setup: Callable[[Checkout], None] | None = None) -> Iterator[Checkout]:
        """A checkout in the state that `setup` left it in, with nothing else in its place."""
        with explain_full_disk():
            inputs = self._repository.fingerprint(commit, self._config) + self._links.version
            checkout = self._take(inputs)
            try:
                if checkout.place.resolve() != checkout.place:
                    # Cleaning it would delete whatever the link leads to.
                    raise EcdysisError(
                        f"The collector replaced {checkout.place} with a link. It must stay in its checkout."
                    )
                # It matches no inputs until it is clean, in case cleaning is interrupted.
                had, checkout.inputs = checkout.inputs, ""
                if had != inputs or not self._restore(checkout):
                    self._rebuild(checkout, commit, setup)
                checkout.inputs = inputs
                yield checkout
            finally:
                with self._lock:
                    self._idle.append(checkout)
                    self._lock.notify()

    def _take(self, inputs: str) -> Checkout:
        with self._lock:
            if not self._opened:
                self._open()
            self._lock.wait_for(lambda: self._idle)
            checkout = next((each for each in reversed(self._idle) if each.inputs == inputs), self._idle[0])
            self._idle.remove(checkout)
            return checkout

    def _open(self) -> None:
        scratch = self._cleanup.enter_context(scratch_folder(self._repository.state_dir))
        spares = scratch / "spares"
        # `jobs` for each side, and one more so that a new candidate does not push the base out.
        places = [scratch / str(number) for number in range(2 * self._config.collector.jobs + 1)]
        for folder in (*places, spares):
            folder.mkdir()
        self._idle = [
            Checkout(place, [spares, *(other for other in places if other != place)], spares / place.name)
            for place in places
        ]
        self._opened = True

    def _rebuild(self, checkout: Checkout, commit: str, setup: Callable[[Checkout], None] | None) -> None:
        checkout.commit, checkout.clean = commit, None
        checkout.place.mkdir(exist_ok=True)
        for path in (*checkout.place.iterdir(), checkout.spare):
            remove(path)
        self._fill(checkout.root, commit)
        checkout.clean = Snapshot(checkout.place)
        if setup:
            setup(checkout)
            checkout.clean = Snapshot(checkout.place, before_setup=checkout.clean)

    def _restore(self, checkout: Checkout) -> bool:
        def pristine() -> Path:
            if not checkout.spare.exists():
                self._fill(checkout.spare / checkout.root.name, checkout.commit)
            return checkout.spare

        with suppress(OSError):
            return bool(checkout.clean and checkout.clean.restore(pristine))
        return False

    def _fill(self, folder: Path, commit: str) -> None:
        repository = self._repository
        export(repository.common_dir, repository.root, commit, folder, repository.lfs.login())
        self._links.bring_into(folder)
