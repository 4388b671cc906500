"""The tools that read: files, runs and earlier candidates. `prompts/system.md` describes them to the model."""

import difflib
import posixpath
import re
from collections.abc import Collection, Iterable, Iterator, Sequence

from ecdysis_bot.agent.actions import Action, Refused
from ecdysis_bot.agent.result import Result, Tool, paged
from ecdysis_bot.agent.sources import Candidate, Sources
from ecdysis_bot.common.files import Files
from ecdysis_bot.common.phrases import count
from ecdysis_bot.results.run_text import fields, side_by_side
from ecdysis_bot.results.trajectory import Trajectory

AROUND_A_HIT, HITS_PER_RUN = 120, 3


def tidy(path: str) -> str:
    return posixpath.normpath(path.strip())


def not_found(kind: str, name: str, known: Collection[str]) -> Refused:
    nearest = ", ".join(difflib.get_close_matches(name, known, n=3, cutoff=0.3)) or "none"
    return Refused(f"There is no {kind} {name} that you may see. The nearest names: {nearest}.")


def text_of(files: Files, path: str) -> str:
    if not (file := files.get(tidy(path))):
        raise not_found("file", path, files)
    if file.text is None:
        raise Refused(f"{path} is not a text file.")
    return file.text.replace("\r\n", "\n")


class ReadingTools:
    def __init__(self, sources: Sources) -> None:
        self._sources, self._scrub = sources, sources.scrub

    def by_name(self) -> dict[str, Tool]:
        tools = (self.list_files, self.read_file, self.search_files, self.list_runs, self.read_run, self.search_runs)
        return {tool.__name__: tool for tool in (*tools, self.list_candidates, self.read_candidate)}

    def list_files(self, action: Action) -> Result:
        files = sorted(self._sources.files.items())
        return paged(action, "\n".join(f"{path}: {count(len(file.content), 'byte')}" for path, file in files), "Files:")

    def read_file(self, action: Action) -> Result:
        lines = self._scrub(text_of(self._sources.files, action["path"])).splitlines(keepends=True)
        first = max(1, min(action.number("line", 1), len(lines)))
        last = max(first, min(action.number("to", len(lines)), len(lines)))
        return paged(action, "".join(lines[first - 1 : last]), f"{action['path']}, lines {first} to {last}:")

    def search_files(self, action: Action) -> Result:
        wanted, files = _pattern(action), self._sources.files
        hits = [path for path in files if wanted.search(path)]
        for path, file in files.items():
            hits += [f"{path}:{number}: {hit}" for number, hit in _hits(wanted, self._scrub(file.text or ""))]
        return paged(action, "\n".join(hits), f"{count(len(hits), 'hit')} for {action['text']} in the files:")

    def list_runs(self, action: Action) -> Result:
        lines = (
            f"{self._label(run)}, reward {run.reward:g}: {_start(self._scrub(run.input))} "
            f"| {_start(self._scrub(run.feedback or run.error or run.output))}"
            for run in self._runs(action)
        )
        return paged(action, "\n".join(lines), "Runs:")

    def read_run(self, action: Action) -> Result:
        runs = self._runs(action)
        if not (chosen := [run for run in runs if run.task_id == action["task"]]):
            raise not_found("run of task", action["task"], {run.task_id for run in runs})
        # The brief shows the usual system message.
        shown = self._sources.runs[:1] if action.attributes.get("system") != "yes" else ()
        text = side_by_side(chosen, shown, 'system="yes" shows it')
        if "candidate" not in action.attributes and (note := self._sources.notes.get(action["task"])):
            text += f"\n\nIts diagnosis:\n{note}"
        return paged(action, self._scrub(text))

    def search_runs(self, action: Action) -> Result:
        wanted, runs = _pattern(action), self._runs(action)
        texts = ((run, self._scrub("\n".join(fields(run).values()))) for run in runs)
        found = [(run, hits) for run, text in texts if (hits := [hit for _, hit in _hits(wanted, text)])]
        failing, hit = sum(map(self._fails, runs)), sum(self._fails(run) for run, _ in found)
        heading = (
            f"{action['text']} is in {hit} of {count(failing, 'failing run')} "
            f"and {len(found) - hit} of {count(len(runs) - failing, 'passing run')}:"
        )
        lines = []
        for run, hits in found:
            more = f"; read_run shows the other {len(hits) - HITS_PER_RUN}" * (len(hits) > HITS_PER_RUN)
            lines += [
                f"{self._label(run)}, {count(len(hits), 'line')}{more}:",
                *(f"  {h}" for h in hits[:HITS_PER_RUN]),
            ]
        return paged(action, "\n".join(lines), heading)

    def list_candidates(self, action: Action) -> Result:
        lines = [f"{name}: {candidate.summary}" for name, candidate in self._sources.candidates().items()]
        return paged(action, self._scrub("\n".join(lines)) or "No earlier round made a candidate.")

    def read_candidate(self, action: Action) -> Result:
        candidate = self._candidate(action["candidate"])
        return paged(action, self._scrub(f"{candidate.summary}\n\n{candidate.diff()}"))

    def _candidate(self, name: str) -> Candidate:
        if name not in (candidates := self._sources.candidates()):
            raise not_found("candidate", name, candidates)
        return candidates[name]

    def _runs(self, action: Action) -> Sequence[Trajectory]:
        """The scored ones, failures first."""
        runs = self._sources.runs
        if (name := action.attributes.get("candidate")) and not (runs := self._candidate(name).runs()):
            raise Refused(f"No run of {name} is kept on this machine.")
        return sorted((run for run in runs if run.reward is not None), key=lambda run: not self._fails(run))

    def _fails(self, run: Trajectory) -> bool:
        return self._sources.pass_mark.fails(run.reward or 0)

    def _label(self, run: Trajectory) -> str:
        return f"Task {run.task_id} ({'fails' if self._fails(run) else 'passes'})"


def _pattern(action: Action) -> re.Pattern[str]:
    """No regular expression, since a model's could run for ever."""
    words: Iterable[str] = [part for part in action["text"].split("|") if part.strip()] or [action["text"]]
    return re.compile("|".join(map(re.escape, words)), re.IGNORECASE)


def _hits(wanted: re.Pattern[str], text: str) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(text.splitlines(), 1):
        if hit := wanted.search(line):
            start, end = max(0, hit.start() - AROUND_A_HIT), hit.end() + AROUND_A_HIT
            yield number, "…" * (start > 0) + line[start:end].strip() + "…" * (end < len(line))


def _start(text: str) -> str:
    line = " ".join(text.split())
    return line[:AROUND_A_HIT] + "…" * (len(line) > AROUND_A_HIT)
