"""The evidence as models read it: the harness, earlier rounds, the failures, and a pass for contrast."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice, zip_longest
from pathlib import PurePosixPath

from ecdysis_bot.common.files import Files, is_prose
from ecdysis_bot.common.pass_mark import PassMark
from ecdysis_bot.common.phrases import allocate, clip, fenced
from ecdysis_bot.results.groups.analysis import FailureGroup
from ecdysis_bot.results.trajectory import Trajectory
from ecdysis_bot.reviewer.excerpt import excerpt

FILES_SHARE, LESSONS_SHARE, GROUPS_SHARE, CONTRAST_SHARE = 0.4, 0.1, 0.12, 0.08
SHORTEST_FILE, SHORTEST_RUN = 900, 700
CHARACTERS_PER_EXAMPLE = 2500
"""One more failing run is shown for each so many characters of the whole."""


@dataclass(frozen=True)
class Brief:
    runs: Sequence[Trajectory]
    groups: Sequence[FailureGroup]
    """In the order in which they deserve attention."""
    pass_mark: PassMark
    files: Files = field(default_factory=dict)
    may_edit: Callable[[str], bool] = bool
    scope: str = ""
    lessons: Callable[[int], str] = lambda _: ""

    @property
    def failing_tasks(self) -> list[str]:
        return list(dict.fromkeys(task for group in self.groups for task in group.tasks))

    @property
    def complaint(self) -> str:
        """The commonest reason in the first group."""
        group = self.groups[0]
        reasons = Counter(self.runs[i].feedback or self.runs[i].error or group.key for i in group.members)
        return f'In {len(group.tasks)} tasks the grader said: "{clip(reasons.most_common(1)[0][0], 300)}"'

    def text(self, characters: int) -> str:
        """What changes least between rounds comes first."""
        lessons = self.lessons(int(characters * LESSONS_SHARE))
        start = [
            f"The agent's job: {self.scope}" if self.scope else "",
            self._harness(int(characters * FILES_SHARE)),
            f"## Earlier rounds, newest first\n\n{lessons}" if lessons else "",
        ]
        contrast = self._contrast(int(characters * CONTRAST_SHARE))
        groups = self._group_list(int(characters * GROUPS_SHARE))
        left = characters - sum(len(part) + 2 for part in (*start, contrast, groups))
        examples = self._examples(left, most=max(3, characters // CHARACTERS_PER_EXAMPLE))
        return clip("\n\n".join(filter(None, [*start, contrast, groups, examples])), characters)

    def _harness(self, room: int) -> str:
        texts = {path: text for path, file in self.files.items() if (text := file.text) is not None}
        clues = " ".join(f"{run.feedback[:2000]} {run.error[-2000:]}" for run in islice(self._failing_runs(), 20))
        clues += " ".join(group.key for group in self.groups[:20])

        def interest(path: str) -> tuple[bool, bool, bool, int]:
            name = PurePosixPath(path)
            is_prompt = is_prose(path) or "prompt" in path.lower()
            return (
                name.name not in clues and f" {name.stem} " not in clues,
                not is_prompt,
                not self.may_edit(path),
                len(texts[path]),
            )

        paths = sorted(texts, key=interest)
        if sum(len(text) + len(path) + 30 for path, text in texts.items()) <= room:
            shown, others = paths, ""
        else:
            count = max(1, room * 4 // 5 // max(SHORTEST_FILE, room // 12))
            shown, others = paths[:count], clip(", ".join(map(self._label, sorted(paths[count:]))), room // 5)
        sizes = allocate([len(texts[path]) for path in shown], room - len(others) - sum(len(p) + 30 for p in shown))
        parts = [
            f"{self._label(path)}:\n{fenced(clip(texts[path], size))}" for path, size in zip(shown, sizes, strict=True)
        ]
        return "\n\n".join(["## The harness", *parts, *([f"Other files: {others}"] if others else [])]) if parts else ""

    def _label(self, path: str) -> str:
        return f"{path} ({'editable' if self.may_edit(path) else 'read-only'})"

    def _group_list(self, room: int) -> str:
        tasks = len({run.task_id for run in self.runs if run.reward is not None})
        scale = "" if self.pass_mark == PassMark() else f" (reward {self.pass_mark})"
        lines = [f"## The failures\n\n{len(self.failing_tasks)} of {tasks} tasks fail{scale}, in these groups:"]
        for number, group in enumerate(self.groups, 1):
            kind = "recurring" if group.recurring else "auxiliary"
            in_passes = f"; also in {group.passing_rate:.0%} of passing runs" if group.passing_rate else ""
            line = f"{number}. {group.key} ({kind}{in_passes}). Tasks: {clip(', '.join(group.tasks), room // 4)}"
            if number > 1 and sum(map(len, lines)) + len(line) > room:
                lines.append(f"There are {len(self.groups) - number + 1} more groups.")
                break
            lines.append(line)
        return "\n".join(lines)

    def _examples(self, room: int, most: int) -> str:
        runs = list(islice(self._failing_runs(), max(1, min(most, room // SHORTEST_RUN))))
        sizes = allocate([len(excerpt(run, room)) + 100 for run in runs], room - 20 - 2 * len(runs))
        return "\n\n".join(["## Failing runs", *map(excerpt, runs, sizes)]) if runs else ""

    def _failing_runs(self) -> Iterator[Trajectory]:
        """One run a task. The first group leads with two, since a pattern shows only in a pair; then all take turns."""
        queues = [list({self.runs[i].task_id: self.runs[i] for i in group.members}.values()) for group in self.groups]
        recurring = [queue for queue, group in zip(queues, self.groups, strict=True) if group.recurring]
        seen = set()
        for run in chain(queues[0][:2] if queues else (), *zip_longest(*recurring), *queues):
            if run and run.task_id not in seen:
                seen.add(run.task_id)
                yield run

    def _contrast(self, room: int) -> str:
        """A pass of a task that also fails shows the difference best."""
        order = {task: place for place, task in enumerate(self.failing_tasks)}
        passes = [run for run in self.runs if run.reward is not None and not self.pass_mark.fails(run.reward)]
        run = min(passes, key=lambda run: order.get(run.task_id, len(order)), default=None)
        return f"## A passing run\n\n{excerpt(run, room)}" if run else ""
