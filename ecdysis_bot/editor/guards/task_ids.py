"""Task ids in the harness."""

import re
from collections.abc import Collection, Iterator

from ecdysis_bot.common.files import Changes, Files
from ecdysis_bot.common.phrases import some
from ecdysis_bot.editor.delta import Delta

SEVERAL = 3


def hard_coded_ids(delta: Delta, files: Files, ids: Collection[str], shown: Collection[str]) -> Iterator[str]:
    """Only the ids in `shown` may be named."""
    added, before, everywhere = delta.added_text, _text_of(delta.before), _text_of(files)
    # An id made of words alone may also be the name of a tool or a label that the harness uses.
    named = [
        task
        for task in sorted(ids)
        if _mentions(added, task) and not _mentions(before if re.search(r"\d", task) else everywhere, task)
    ]
    distinctive = [task for task in named if _is_distinctive(task)]
    # One short id such as "t1" or "q7" can be chance. Several are a list of tasks.
    short = [task for task in named if re.fullmatch(r"[^\W\d]\d", task)]
    if distinctive or len(short) >= SEVERAL:
        which = some([task for task in distinctive or short if task in shown])
        yield f"It hard-codes task ids{f' ({which})' if which else ''} where a general rule is needed."


def _text_of(files: Changes) -> str:
    return "\n".join(f"{path}\n{file.text or ''}" for path, file in files.items() if file)


def _mentions(text: str, task: str) -> bool:
    return task in text and bool(re.search(rf"(?<![^\W_]){re.escape(task)}(?![^\W_])", text))


def _is_distinctive(task: str) -> bool:
    """Unlikely to be written for any other reason: not "7", "2024" or "refund", but "task_7" or "refund-late-fee"."""
    if re.fullmatch(r"[\d.,]+", task):
        return len(task) >= 6
    if re.search(r"\d", task):
        return len(task) >= 3
    separators = len(re.findall(r"[\W_]+", task))
    return len(task) >= 8 and separators >= (3 if " " in task else 1)
