"""The guards on a repository that is only a dict of texts."""

from ecdysis_bot.common.files import File
from ecdysis_bot.common.patterns import Patterns
from ecdysis_bot.config import Config
from ecdysis_bot.editor.editable import Editable
from ecdysis_bot.editor.guards import Guards
from ecdysis_bot.secrets import Secrets


def as_files(texts):
    return {path: None if text is None else File(content=text.encode()) for path, text in texts.items()}


def guarded(texts, runs=(), *, editable=("agent/**",), command="python evals/run.py", learned="", ids=(), **harness):
    harness = {"editable": editable, "max_growth": 10**6, **harness}
    config = Config(harness=harness, collector={"command": command}, model={"name": "m"})
    lists = Patterns(editable), Patterns(config.harness.context)
    files = as_files({path: text for path, text in texts.items() if any(path in each for each in lists)})
    lines = {line.strip() for line in learned.splitlines()}
    return Guards(config, Editable(config, files, texts), Secrets(), ids, runs, lambda _: None, lines)


def said(before, after, runs=(), **options):
    """All objections to a change, as one text."""
    return " ".join(guarded(before, runs, **options).objections(as_files(after)))
