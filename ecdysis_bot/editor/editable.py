"""Which paths an editor may change, and which files it may see."""

import re
from collections.abc import Mapping
from typing import Self

from ecdysis_bot.common.files import Changes, Files
from ecdysis_bot.common.links import Links
from ecdysis_bot.common.patterns import Patterns
from ecdysis_bot.config import CONFIG_NAME, Config
from ecdysis_bot.editor.eval_files import EvalFiles
from ecdysis_bot.gate.verdict import BothSides
from ecdysis_bot.repo.commit_texts import CommitTexts
from ecdysis_bot.repo.repository import Repository

# `.gitattributes` and `.gitmodules` decide what a checkout holds.
_NEVER = {CONFIG_NAME, ".github", ".git", "git~1", ".gitattributes", ".gitmodules"}
_ODD_CHARACTER = re.compile(r"[\x00-\x1f\x7f\\\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]")


class Editable:
    """What `editable` matches, but never the config, the workflows or the eval's files."""

    def __init__(self, config: Config, files: Files | None = None, texts: Mapping[str, str] | None = None) -> None:
        """`files` are those that `editable` or `context` match, and `texts` has every file in the repository."""
        files = files or {}
        self._patterns, self._linked = Patterns(config.harness.editable), Links(config.collector.link)
        matched, context = [path for path in files if path in self._patterns], Patterns(config.harness.context)
        texts = {path: file.text or "" for path, file in files.items()} if texts is None else texts
        self.evaluator = EvalFiles(config, texts, matched)
        self.left_out = [path for path in matched if self.evaluator.owns(path)]
        """The eval's files that `editable` matches."""
        withheld = {path for path in self.left_out if path not in context}
        self.files: Files = {path: file for path, file in files.items() if path not in withheld}
        """What models may see."""

    @classmethod
    def at(cls, repository: Repository, commit: str, config: Config) -> Self:
        files = repository.files(commit, config.harness.editable, config.harness.context)
        return cls(config, files, CommitTexts(repository, commit, files))

    @property
    def own_files(self) -> Files:
        """The files that may be changed."""
        return {path: file for path, file in self.files.items() if self(path)}

    def size(self, changes: Changes) -> BothSides:
        """Of the files that may be changed, before and after."""
        after = {**self.own_files, **{path: file for path, file in changes.items() if self(path)}}
        old, new = (sum(len(file.content) for file in files.values() if file) for files in (self.own_files, after))
        return BothSides(base=old, candidate=new)

    def __call__(self, path: str) -> bool:
        parts = path.casefold().split("/")
        if _ODD_CHARACTER.search(path) or any(part in ("", ".", "..") or part.rstrip(". ") in _NEVER for part in parts):
            return False
        return path in self._patterns and path not in self._linked and not self.evaluator.owns(path)
