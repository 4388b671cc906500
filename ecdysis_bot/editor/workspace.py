"""The files that the built-in editor works on. They stay in memory, so no path can lead anywhere else."""

import difflib
import posixpath
from collections.abc import Callable
from itertools import islice

from ecdysis_bot.common.files import REGULAR, Changes, File, Files
from ecdysis_bot.editor.syntax import syntax_problem

LINES_PER_READ = 300
HITS_PER_SEARCH = 40


class Refused(Exception):
    """An action that was not carried out. The message tells the model why."""


class Workspace:
    def __init__(self, files: Files, may_edit: Callable[[str], bool]) -> None:
        self._original, self._may_edit = files, may_edit
        self._files = dict(files)

    def changes(self) -> Changes:
        paths = sorted(self._original.keys() | self._files.keys())
        return {path: self._files.get(path) for path in paths if self._files.get(path) != self._original.get(path)}

    def read(self, path: str, line: int, characters: int) -> str:
        lines = self._text(path).splitlines(keepends=True)
        start = min(max(line, 1), max(len(lines), 1))
        shown = "".join(lines[start - 1 : start - 1 + LINES_PER_READ])[:characters]
        return f"{path}, lines {start} to {start - 1 + len(shown.splitlines())} of {len(lines)}:\n{shown}"

    def search(self, text: str) -> str:
        wanted = text.casefold()
        names = (path for path in self._files if wanted in path.casefold())
        lines = (
            f"{path}:{number}: {line.strip()[:200]}"
            for path, file in self._files.items()
            for number, line in enumerate((file.text or "").splitlines(), 1)
            if wanted in line.casefold()
        )
        return "\n".join([*islice(names, HITS_PER_SEARCH), *islice(lines, HITS_PER_SEARCH)]) or "Nothing contains that."

    def write(self, path: str, text: str) -> str:
        if (old := self._files.get(_tidy(path))) and old.text is None:
            raise Refused(f"{path} is not a text file.")
        return self._store(path, text if text.endswith("\n") or not text else f"{text}\n")

    def append(self, path: str, text: str) -> str:
        old, text = self._text(path), text.strip("\n")
        if f"\n{text}\n" in f"\n{old}\n":
            raise Refused(f"{path} already has that text.")
        separator = "" if old.endswith("\n") or not old else "\n"
        return self._store(path, f"{old}{separator}{text}\n")

    def replace(self, path: str, old: str, new: str) -> str:
        text = self._text(path)
        count = text.count(old) if old else 0
        if count > 1:
            raise Refused(f'"old" occurs {count} times in {path}. Add the lines around the one that you mean.')
        if not count:
            raise Refused(f'"old" does not occur in {path}. The nearest lines are:\n{_nearest(old, text)}')
        return self._store(path, text.replace(old, new))

    def delete(self, path: str) -> str:
        self._existing(path)
        del self._files[self._editable(path)]
        return f"Deleted {path}."

    def _store(self, path: str, text: str) -> str:
        path = self._editable(path)
        old = self._files.get(path)
        if not old and any(path.startswith(f"{other}/") or other.startswith(f"{path}/") for other in self._files):
            raise Refused(f"{path} clashes with an existing file or folder.")
        if old and b"\r\n" in old.content:
            text = text.replace("\r\n", "\n").replace("\n", "\r\n")
        new = File(content=text.encode(errors="replace"), mode=old.mode if old else REGULAR)
        if problem := syntax_problem(path, old, new):
            raise Refused(f"{path} was left as it was, because it would not parse: {problem}")
        self._files[path] = new
        return f"Changed {path}."

    def _editable(self, path: str) -> str:
        if not self._may_edit(_tidy(path)):
            raise Refused(f"{path} is not editable.")
        return _tidy(path)

    def _existing(self, path: str) -> File:
        if file := self._files.get(_tidy(path)):
            return file
        nearest = difflib.get_close_matches(path, self._files, n=3, cutoff=0.3)
        raise Refused(f"There is no file {path} that you may see. The nearest names: {', '.join(nearest) or 'none'}.")

    def _text(self, path: str) -> str:
        if (text := self._existing(path).text) is None:
            raise Refused(f"{path} is not a text file.")
        return text.replace("\r\n", "\n")


def _tidy(path: str) -> str:
    return posixpath.normpath(path.strip())


def _nearest(wanted: str, text: str) -> str:
    lines, wanted_lines = text.splitlines(), wanted.strip().splitlines() or [""]
    match = difflib.get_close_matches(wanted_lines[0], lines, n=1, cutoff=0)
    start = lines.index(match[0]) if match else 0
    return "\n".join(lines[max(0, start - 1) : start + len(wanted_lines) + 1])
