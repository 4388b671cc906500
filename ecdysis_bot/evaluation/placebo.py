"""The base with an edit that means nothing, to see whether any edit would move the results."""

from ecdysis_bot.common.files import Changes, Files, is_prose
from ecdysis_bot.repo.repository import Repository


def placebo(repository: Repository, base: str, changes: Changes, editable: Files, number: int) -> str:
    """So many line breaks are added to the files that the candidate changes, or else to the prompts."""
    texts = {path: file for path, file in editable.items() if file.text is not None}
    paths = [path for path in changes if path in texts] or list(filter(is_prose, texts)) or list(texts)[:1]
    padded = {path: texts[path].replace(content=texts[path].content + b"\n" * number) for path in paths}
    return repository.commit(base, padded, "Add blank lines, as a placebo") if padded else base
