"""Which of a repository's files a file imports or names."""

import posixpath
import re
from collections.abc import Collection, Iterator
from functools import cached_property

from ecdysis_bot.common.index import lists_by_key
from ecdysis_bot.common.patterns import Patterns
from ecdysis_bot.editor.eval_files.literals import literals, without_comments, without_literals, without_long_literals
from ecdysis_bot.editor.file_kinds import PROSE, is_program, suffix

_SCRIPT_ENDINGS = (".js", ".mjs", ".cjs", ".ts", ".mts", ".json", "/index.js", "/index.ts")
_IMPORT = re.compile(r"(?:^|[;:])[ \t]*(?:from +([\w.]+) +)?import +(\([^)]*\)|[\w., ]+|\*)", re.MULTILINE)
_LOADED = re.compile(r"""\b(?:import_module|__import__|run_module)\(\s*["']([\w.]+)""")
_REQUIRED = re.compile(r"""\b(?:from|import|require)\s*\(?\s*["'](\.[^"']*?)(?:\.[cm]?js)?["']""")
_PLACEHOLDER = re.compile(r"\$?\{[^{}\s]*\}|\$\w+|%[sd]")
_JOINED = re.compile(r"""["']\)?\s*(?:/|,)\s*f?["']""")
_PATH = re.compile(r"[\w.*?/-]+")
_USES_A_PATH = re.compile(r"path|join|dir|walk|glob|open|\b(cd|ls|find|grep|cat|pytest)\b| / ", re.IGNORECASE)


class References:
    """Paths are relative to the config's folder, where the eval runs."""

    def __init__(self, paths: Collection[str]) -> None:
        self.paths = paths

    def files(self, path: str, text: str) -> set[str]:
        """What the file at `path` imports, or names in full or by a glob."""
        endings = (".py", "/__init__.py") if suffix(path) == ".py" else _SCRIPT_ENDINGS
        found = {file for name in modules(path, text) for ending in endings for file in self.named(name + ending, path)}
        for name in path_words(path, text):
            found.update(self._matching(name, path) if re.search(r"[*?]", name) else self.named(name, path))
        return found - {path}

    def folders(self, path: str, text: str) -> set[str]:
        """A bare word such as "data" is taken for a folder only on a line that works with paths."""
        lines = "\n".join(filter(_USES_A_PATH.search, without_long_literals(path, text).splitlines()))
        whole = {name for name in path_words(path, _JOINED.sub("/", lines)) if name.strip("./")}
        return {place for name in whole for place in _places(name, path) if place in self._folders}

    def has_folder(self, name: str) -> bool:
        """Whether a path starts with the name of a folder, at any depth."""
        first = f"/{name.lstrip('./').partition('/')[0]}"
        return any(f"/{folder}".endswith(first) for folder in self._folders)

    def within(self, folder: str) -> list[str]:
        return self._folders.get(folder, [])

    def named(self, name: str, source: str) -> list[str]:
        """The file beside the source or in the working folder. Failing those, any whose path ends with the name."""
        if near := [place for place in _places(name, source) if place in self.paths]:
            return near[:1]
        ending = "/" + re.sub(r"^(\.*/)+", "", posixpath.normpath(name))
        if "." not in ending and ending.count("/") == 1:
            return []
        return [path for path in self._by_name.get(posixpath.basename(ending), ()) if f"/{path}".endswith(ending)]

    def _matching(self, glob: str, source: str) -> list[str]:
        """A bare glob such as `*.json` matches nothing here, since the folder that it is used in is unknown."""
        if not re.search(r"\w/|/.*\.\w|\w.*\.\w", glob.removeprefix("**/")):
            return []
        wanted = Patterns(f"/{place}" for place in _places(glob, source) if not place.startswith("../"))
        return [path for path in self.paths if path in wanted]

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        return lists_by_key((posixpath.basename(path), path) for path in self.paths)

    @cached_property
    def _folders(self) -> dict[str, list[str]]:
        return lists_by_key((folder, path) for path in self.paths for folder in _parents(path))


def modules(path: str, text: str) -> Iterator[str]:
    """What a program imports, as paths with no extension."""
    if suffix(path) != ".py":
        yield from _REQUIRED.findall(without_comments(path, text)) if is_program(path) else ()
        return
    dotted = _LOADED.findall(text)
    for package, listed in _IMPORT.findall(without_literals(path, text)):
        members = [words[0] for part in listed.strip("()").split(",") if (words := part.split())]
        prefix = f"{package}." if package.strip(".") else package
        dotted += [package, *(prefix + member for member in members)]
    for name in dotted:
        dots = len(name) - len(name.lstrip("."))
        if name[dots:]:
            yield "./" * bool(dots) + "../" * (dots - 1) + name[dots:].replace(".", "/")


def path_words(path: str, text: str) -> set[str]:
    """The words that may be paths. A part that is filled in later becomes `*`."""
    if is_program(path):
        text = "\n".join(literal.text for literal in literals(path, re.sub(r"""["']\s*\+\s*["']""", "", text)))
    elif suffix(path) in PROSE:
        text = text.replace("*", " ").replace("?", " ")
    else:
        text = without_comments(path, text)
    words = set(_PATH.findall(_PLACEHOLDER.sub(lambda found: "" if text.startswith("/", found.end()) else "*", text)))
    return {name for word in words if (name := re.sub(r"^/+|(?<=\w)[.?]+$", "", word))}


def _parents(path: str) -> Iterator[str]:
    while path := posixpath.dirname(path):
        yield path


def _places(name: str, source: str) -> list[str]:
    return [posixpath.normpath(posixpath.join(folder, name)) for folder in (posixpath.dirname(source), "")]
