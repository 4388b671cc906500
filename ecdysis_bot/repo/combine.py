"""Joining two changes to one base."""

import re

from ecdysis_bot.common.files import Changes, File
from ecdysis_bot.repo.command import git_bytes
from ecdysis_bot.repo.repository import GitError, Repository
from ecdysis_bot.sandbox.scratch import scratch_folder

_MARK = 31
"""The length of a conflict's markers, which no file is likely to hold."""
_BOTH_CHANGED = re.compile(rb"^\|{%d} .*\n(?!={%d}\r?$)" % (_MARK, _MARK), re.MULTILINE)


def combined(repository: Repository, base: str, first: Changes, second: Changes) -> Changes | None:
    """None if they conflict. Where both only add lines at the same place, both sets of lines are kept."""
    shared = [path for path in second if path in first and first[path] != second[path]]
    originals = repository.changes(repository.commit(base, dict.fromkeys(shared), "-"), base) if shared else {}
    joined = {**first, **second}
    for path in shared:
        if not (file := _merged(repository, first[path], originals.get(path), second[path])):
            return None
        joined[path] = file
    return joined


def _merged(repository: Repository, ours: File | None, original: File | None, theirs: File | None) -> File | None:
    if not (ours and original and theirs) or any(file.text is None for file in (ours, original, theirs)):
        return None
    with scratch_folder(repository.state_dir, "merge") as folder:
        names = ("ours", "original", "theirs")

        def merge(style: str) -> bytes:
            for name, file in zip(names, (ours, original, theirs), strict=True):
                # Otherwise adding lines at the end would also change the last one.
                (folder / name).write_bytes(file.content + b"\n" * (not file.content.endswith(b"\n")))
            try:
                git_bytes(folder, "merge-file", style, f"--marker-size={_MARK}", *names)
            except GitError as error:
                if error.stderr:  # Without a message, the exit code only counts the conflicts.
                    raise
            return (folder / "ours").read_bytes()

        if _BOTH_CHANGED.search(marked := merge("--diff3")):
            return None
    # Not `--union`, which keeps only one copy of the lines that two added blocks happen to share.
    return ours.replace(content=re.sub(rb"(?m)^(?:<{%d}|\|{%d}|={%d}|>{%d}).*\n" % ((_MARK,) * 4), b"", marked))
