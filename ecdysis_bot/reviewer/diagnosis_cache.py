"""Diagnoses by the content of their runs, so that a failure which recurs word for word is read once."""

import hashlib
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from ecdysis_bot.common.frozen import Frozen
from ecdysis_bot.common.prompting import prompt
from ecdysis_bot.record.group import Diagnosis
from ecdysis_bot.results.run_text import whole
from ecdysis_bot.results.trajectory import Trajectory

KEPT_SECONDS = 30 * 86400


class _Entry(Frozen):
    diagnosis: Diagnosis
    files: str
    """A hash of the files that it blames. Once they change, it may no longer hold."""


class DiagnosisCache:
    def __init__(self, folder: Path | None, model: str, texts: Mapping[str, str]) -> None:
        self._folder, self._texts = folder, texts
        self._reader = model, prompt("reviewer/diagnosis", mark="")
        for path in folder.glob("*") if folder else ():
            if time.time() - path.stat().st_mtime > KEPT_SECONDS:
                path.unlink()

    def get(self, run: Trajectory) -> Diagnosis | None:
        with suppress(FileNotFoundError, ValueError):  # A kill or a full disk can leave half a file.
            entry = self._folder and _Entry.model_validate_json((self._folder / self._name(run)).read_bytes())
            if entry and entry.files == self._blamed(entry.diagnosis):
                return entry.diagnosis
        return None

    def put(self, run: Trajectory, diagnosis: Diagnosis) -> None:
        if self._folder:
            self._folder.mkdir(parents=True, exist_ok=True)
            entry = _Entry(diagnosis=diagnosis, files=self._blamed(diagnosis))
            (self._folder / self._name(run)).write_bytes(entry.model_dump_json().encode())

    def _name(self, run: Trajectory) -> str:
        return _hash(self._reader, whole(run))

    def _blamed(self, diagnosis: Diagnosis) -> str:
        return _hash(*map(self._texts.get, diagnosis.files))


def _hash(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()
