"""The files that the built-in editor works on. They stay in memory, so no path can lead anywhere else."""

import difflib
from collections.abc import Callable, Sequence

from ecdysis_bot.agent.actions import Refused
from ecdysis_bot.agent.tools import not_found, text_of, tidy
from ecdysis_bot.common.files import REGULAR, Changes, File, Files, changed
from ecdysis_bot.editor.syntax import syntax_problem


class Workspace:
    def __init__(self, files: Files, may_edit: Callable[[str], bool], draft: Changes) -> None:
        self._original, self._may_edit = files, may_edit
        self.files = changed(files, draft)

    def changes(self) -> Changes:
        paths = sorted(self._original.keys() | self.files.keys())
        return {path: self.files.get(path) for path in paths if self.files.get(path) != self._original.get(path)}

    def write(self, path: str, text: str) -> str:
        if (old := self.files.get(tidy(path))) and old.text is None:
            raise Refused(f"{path} is not a text file.")
        return self._store(path, text if text.endswith("\n") or not text else f"{text}\n")

    def append(self, path: str, text: str) -> str:
        old, text = text_of(self.files, path), text.rstrip("\n")
        if "\n{}\n".format(text.lstrip("\n")) in f"\n{old}\n":
            raise Refused(f"{path} already has that text.")
        separator = "" if old.endswith("\n") or not old else "\n"
        return self._store(path, f"{old}{separator}{text}\n")

    def replace(self, path: str, pairs: Sequence[tuple[str, str]]) -> str:
        text = text_of(self.files, path)
        for old, new in pairs:
            count = text.count(old) if old else 0
            if count > 1:
                raise Refused(f'"old" occurs {count} times in {path}. Add the lines around the one that you mean.')
            if not count:
                raise Refused(f'"old" does not occur in {path}. The nearest lines are:\n{_nearest(old, text)}')
            text = text.replace(old, new)
        return self._store(path, text)

    def delete(self, path: str) -> str:
        if tidy(path) not in self.files:
            raise not_found("file", path, self.files)
        del self.files[self._editable(path)]
        return f"Deleted {path}."

    def _store(self, path: str, text: str) -> str:
        path = self._editable(path)
        old = self.files.get(path)
        if not old and any(path.startswith(f"{other}/") or other.startswith(f"{path}/") for other in self.files):
            raise Refused(f"{path} clashes with an existing file or folder.")
        if old and b"\r\n" in old.content:
            text = text.replace("\r\n", "\n").replace("\n", "\r\n")
        new = File(content=text.encode(errors="replace"), mode=old.mode if old else REGULAR)
        if problem := syntax_problem(path, old, new):
            raise Refused(f"{path} was left as it was, because it would not parse: {problem}")
        self.files[path] = new
        return f"Changed {path}."

    def _editable(self, path: str) -> str:
        if not self._may_edit(tidy(path)):
            raise Refused(f"{path} is not editable.")
        return tidy(path)


def _nearest(wanted: str, text: str) -> str:
    lines, wanted_lines = text.splitlines(), wanted.strip().splitlines() or [""]
    match = difflib.get_close_matches(wanted_lines[0], lines, n=1, cutoff=0)
    start = lines.index(match[0]) if match else 0
    return "\n".join(lines[max(0, start - 1) : start + len(wanted_lines) + 1])
