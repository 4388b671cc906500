"""Every collector call of an invocation, kept so that none is paid for twice."""

import shutil
from collections.abc import Collection, Iterable
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from pathlib import Path
from uuid import uuid4

from pydantic import ValidationError

from ecdysis_bot.frozen import Frozen
from ecdysis_bot.gate.batch import Batch
from ecdysis_bot.results.trajectory import Trajectory

SHELF_LIFE = timedelta(days=1)


class Entry(Frozen):
    batch: Batch
    trajectories: tuple[Trajectory, ...] = ()
    """Empty if only the rewards came through the history."""
    problem: str = ""
    exit: str = ""
    tail: str = ""


class Ledger:
    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._entries: dict[str, dict[str, Entry]] = {}

    def of(self, inputs: str) -> list[Entry]:
        return list(self._entries.get(inputs, {}).values())

    def has(self, inputs: str, purpose: str) -> bool:
        return purpose in self._entries.get(inputs, {})

    def add(self, entry: Entry) -> None:
        self._hold(entry)
        if self._folder:
            self._folder.mkdir(parents=True, exist_ok=True)
            draft = self._folder / f"{_file_prefix(entry.batch.inputs)}{uuid4().hex}.part"
            draft.write_text(entry.model_dump_json(exclude_defaults=True), encoding="utf-8")
            draft.replace(draft.with_suffix(".json"))

    def resume(self, batches: Iterable[Batch]) -> None:
        entries = [*self._read(), *(Entry(batch=batch) for batch in batches)]
        oldest = datetime.now(UTC) - SHELF_LIFE
        # The sort is stable, so of two copies the one with trajectories is held.
        for entry in sorted(entries, key=lambda entry: entry.batch.at):
            if entry.batch.at > oldest:
                self._hold(entry)

    def keep_traces_of(self, in_play: Collection[str]) -> None:
        """Traces can be large, and only those of the harnesses in play are read again."""
        for inputs in self._entries.keys() - in_play:
            entries = self._entries[inputs]
            entries |= {purpose: Entry(batch=entry.batch) for purpose, entry in entries.items() if entry.trajectories}

    def drop(self, inputs: str) -> None:
        self._entries.pop(inputs, None)
        for path in self._folder.glob(f"{_file_prefix(inputs)}*") if self._folder else ():
            path.unlink()

    def forget(self) -> None:
        if self._folder:
            shutil.rmtree(self._folder, ignore_errors=True)

    def _hold(self, entry: Entry) -> None:
        self._entries.setdefault(entry.batch.inputs, {}).setdefault(entry.batch.purpose, entry)

    def _read(self) -> Iterable[Entry]:
        for path in self._folder.glob("*.json") if self._folder else ():
            try:
                yield Entry.model_validate_json(path.read_bytes())
            except ValidationError:  # Cut short by a power failure: that call is run again.
                path.unlink()


def _file_prefix(inputs: str) -> str:
    return f"{sha256(inputs.encode()).hexdigest()[:16]}-"
