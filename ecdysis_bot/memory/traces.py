"""The runs of recent rounds, kept on this machine and out of git."""

import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ecdysis_bot.common.frozen import Frozen
from ecdysis_bot.results.trajectory import Trajectory

KEPT_ROUNDS = 10


class _Runs(Frozen):
    runs: tuple[Trajectory, ...]


class Traces:
    def __init__(self, state_dir: Path) -> None:
        self._folder = state_dir / "traces"

    def of(self, round_id: str, commit: str) -> tuple[Trajectory, ...]:
        # A record may come from another clone, so its names are looked up and never joined to a path.
        paths = (path for path in self._folder.glob("*/*.json") if (path.parent.name, path.stem) == (round_id, commit))
        with suppress(StopIteration, ValueError):  # A kill or a full disk can leave half a file.
            return _Runs.model_validate_json(next(paths).read_bytes()).runs
        return ()

    def keep(self, round_id: str, commit: str, runs: Sequence[Trajectory]) -> None:
        path = self._folder / round_id / f"{commit}.json"
        if not runs or path.resolve().parent.parent != self._folder.resolve():
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(_Runs(runs=tuple(runs)).model_dump_json(exclude_defaults=True).encode())
        for old in sorted(self._folder.iterdir())[:-KEPT_ROUNDS]:
            shutil.rmtree(old, ignore_errors=True)
