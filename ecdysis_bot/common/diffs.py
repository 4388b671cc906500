"""Changes to files, as a unified diff."""

import difflib

from ecdysis_bot.common.files import Changes, File


def unified_diff(before: Changes, after: Changes) -> str:
    """Of the paths in `after`."""
    return "\n".join(
        line
        for path, file in after.items()
        for line in difflib.unified_diff(_lines(before.get(path)), _lines(file), f"a/{path}", f"b/{path}", lineterm="")
    )


def _lines(file: File | None) -> list[str]:
    if file is None:
        return []
    return [f"({len(file.content):,} bytes that are not text)"] if file.text is None else file.text.splitlines()
