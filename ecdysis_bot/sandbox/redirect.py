"""Point a command and its environment at a checkout wherever they point at the user's tree.

Otherwise both sides of a comparison would run the same code, and nothing would say so.
"""

import os
import re
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path

from ecdysis_bot.sandbox.startup import sitecustomize

_STARTUP = str(Path(sitecustomize.__file__).parent)
_WORD = re.compile(r"""(?:[^\s'"\\;&|<>()=:]|\\.|'[^']*'|"(?:[^"\\]|\\.)*")+""")
_HOME = re.compile(r"^(~|\$HOME|\$\{HOME\})(?=/)")


class Redirect:
    def __init__(self, checkout: Path, trees: Sequence[Path]) -> None:
        self._checkout = str(checkout)
        self._trees = sorted(map(str, set(trees)), key=len, reverse=True)  # one may lie inside another
        self._embedded = re.compile(rf"(?<![\w/.-])(?:{'|'.join(map(re.escape, self._trees))})[^\s'\":;,]*")

    def environment(self, variables: Mapping[str, str]) -> dict[str, str]:
        changed = {name: self._value(value) for name, value in variables.items() if name not in ("HOME", "TMPDIR")}
        changed["PYTHONPATH"] = os.pathsep.join(filter(None, [_STARTUP, changed.get("PYTHONPATH")]))
        changed[sitecustomize.VARIABLE] = "\n".join([self._checkout, *self._trees])
        return changed

    def command(self, command: str) -> str:
        command = _WORD.sub(lambda word: self._word(word[0]), command)
        # The command's own PYTHONPATH must not push the start-up hook out.
        return re.sub(r"(?<![\w$])PYTHONPATH=(?=\S)", "PYTHONPATH=${PYTHONPATH%%:*}:", command)

    def _path(self, path: str) -> str:
        return sitecustomize.redirected(path, self._checkout, self._trees)

    def _value(self, value: str) -> str:
        return self._within(os.pathsep.join(map(self._path, value.split(os.pathsep))))

    def _within(self, text: str) -> str:
        """For paths inside longer text, such as `--require /repo/hook.js`."""
        return self._embedded.sub(lambda found: self._path(found[0]), text)

    def _word(self, word: str) -> str:
        path = _HOME.sub(lambda _: str(Path.home()), "".join(shlex.split(word)))
        if not re.search(r"[$`*?\[{:]", path) and (moved := self._path(path)) != path:
            # Quotes stay as they were: the word may be a string in a here-document.
            return f"{word[0]}{moved}{word[0]}" if word[0] in "'\"" and word[0] not in moved else shlex.quote(moved)
        return self._within(word)
