"""Proposes `context`: what the agent uses beyond `editable`, going by its code and by results that lie around."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice

from ecdysis_bot.common.errors import EcdysisError
from ecdysis_bot.onboarding.init.evals import Eval
from ecdysis_bot.onboarding.init.survey import Survey
from ecdysis_bot.onboarding.unseen import used_by_files, used_by_runs
from ecdysis_bot.results.read import read_results
from ecdysis_bot.results.trajectory import Trajectory

MOST_RUNS = 20
_SAVED_RESULTS = ("data/simulations/*", "logs/*.eval", "results/*.json*", "results.json*")


class _Texts(Mapping[str, str]):
    def __init__(self, survey: Survey) -> None:
        self._survey, self._paths = survey, dict.fromkeys(survey.files)

    def __getitem__(self, path: str) -> str:
        return self._survey.text(path)

    def __contains__(self, path: object) -> bool:
        return path in self._paths

    def __iter__(self) -> Iterator[str]:
        return iter(self._paths)

    def __len__(self) -> int:
        return len(self._paths)


def more_context(survey: Survey, found: Eval, harness: list[str]) -> dict[str, str]:
    """Each file, with the reason."""
    texts, shown = _Texts(survey), {*harness, *found.context}
    # Where the tool's own context is known, the harness's imports lead only into the tool.
    used = {} if found.context else used_by_files(texts, shown, harness)
    used |= used_by_runs(_latest_runs(survey, found), texts, shown)
    return {path: why for path, why in used.items() if path not in (*found.sources, found.program)}


def _latest_runs(survey: Survey, found: Eval) -> list[Trajectory]:
    paths = [path for pattern in _SAVED_RESULTS for path in survey.path.glob(pattern)]
    paths += [survey.path / found.results] if found.results and survey.has(found.results) else []
    with suppress(EcdysisError, OSError, ValueError):  # There may be none, and it may not be results.
        latest = max(paths, key=lambda path: path.stat().st_mtime)
        return list(islice(read_results(latest, lenient=True), MOST_RUNS))
    return []
