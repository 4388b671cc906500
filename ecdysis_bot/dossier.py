"""What is known about one round's base: its files, its failures, and what earlier rounds tried on it."""

from collections.abc import Callable
from datetime import timedelta
from functools import cache, cached_property

from ecdysis_bot.editor.delta import Delta
from ecdysis_bot.editor.editable import Editable
from ecdysis_bot.editor.guards import Guards
from ecdysis_bot.editor.protocol import EditJob
from ecdysis_bot.evidence.digest import Digest
from ecdysis_bot.evidence.groups import group_failures
from ecdysis_bot.fdcr.spec import Spec
from ecdysis_bot.fdcr.tasks import Case
from ecdysis_bot.files import Changes, Files
from ecdysis_bot.memory import lessons
from ecdysis_bot.memory.skills import skill_changes
from ecdysis_bot.parts import Parts
from ecdysis_bot.prompting import prompt
from ecdysis_bot.record import Baseline, GroupSummary, Round, now
from ecdysis_bot.repo.authorship import lines_by_rounds

BAN = timedelta(days=7)


class Dossier:
    """Each item is gathered when it is first needed, since some cost rollouts."""

    def __init__(self, parts: Parts, round_id: str, base: str) -> None:
        self._parts, self._config, self._round_id, self.base = parts, parts.config, round_id, base

    @cached_property
    def baseline(self) -> Baseline:
        return self._parts.bench.baseline(self._round_id, self.base, self._last_baseline)

    @property
    def drift(self) -> str:
        return self._parts.bench.drift(self._last_baseline, self.baseline) if self._last_baseline else ""

    @cached_property
    def digest(self) -> Digest:
        runs, mark = self._parts.bench.evidence(self._round_id, self.base), self.baseline.pass_mark
        return Digest(
            runs=runs,
            groups=lessons.by_promise(group_failures(runs, mark.threshold, mark.direction).groups, self._earlier),
            pass_mark=mark,
            files=self._files,
            may_edit=self._editable,
            scope=self._config.harness.scope,
            lessons=lambda characters: lessons.account(self._earlier, characters, self._withheld),
        )

    @property
    def groups(self) -> tuple[GroupSummary, ...]:
        return tuple(GroupSummary.model_validate(group, from_attributes=True) for group in self.digest.groups)

    @cached_property
    def guards(self) -> Guards:
        return Guards(
            config=self._config,
            editable=self._editable,
            secrets=self._parts.secrets,
            task_ids={*self.baseline.tasks, *self._config.tasks.test},
            runs=self.digest.runs,
            repeats=self._repeats,
            learned=lines_by_rounds(self._parts.repository, self.base),
            pass_mark=self.digest.pass_mark,
        )

    def case(self, record: Round) -> Case:
        said = "\n".join(f"- {lessons.redact(a.text, self._withheld)}" for a in record.actions if a.kind == "revise")
        previous = record.transcript[-1].text if record.transcript else "(none)"
        return Case(
            evidence=self._evidence,
            complaint=self.digest.complaint,
            tasks=self.digest.failing_tasks,
            files=[path for path in self._files if self.digest.may_edit(path)],
            skills=bool(self._config.harness.skills),
            request=prompt("fdcr/revision", spec=previous, requests=said) if said else "",
        )

    def edit(self, spec: Spec) -> Changes:
        """The editor's changes, with the spec's skills."""
        # A skill keeps these as its reason, and no editor could take a task's id out of it.
        patterns = tuple(lessons.redact(text, self.baseline.tasks, numbers=False) for text in spec.failure_patterns)
        skills = skill_changes(
            spec.replace(failure_patterns=patterns), self._config.harness, self._round_id, self._files
        )
        if not spec.proposed_changes:
            return skills
        brief = f"## The spec\n\n{spec.replace(skills=()).as_brief()}"
        job = EditJob(
            base=self.base,
            spec=spec,
            brief=lambda characters: f"{self._evidence(characters)}\n\n{brief}",
            files=self._files,
            may_edit=self.digest.may_edit,
            objections=lambda changes: self.guards.objections({**changes, **skills}),
        )
        return {**self._parts.editor.edit(job), **skills}

    @cached_property
    def _evidence(self) -> Callable[[int], str]:
        return cache(lambda characters: self._parts.secrets.scrub(self.digest.text(characters)))

    @property
    def _withheld(self) -> set[str]:
        return {*self.baseline.hidden, *self._config.tasks.test}

    @cached_property
    def _editable(self) -> Editable:
        return Editable.at(self._parts.repository, self.base, self._config)

    @property
    def _files(self) -> Files:
        return self._editable.files

    @cached_property
    def _earlier(self) -> list[Round]:
        return list(filter(self._is_sibling, self._parts.history.rounds_known_to(self.base, lessons.REMEMBERED)))

    @cached_property
    def _last_baseline(self) -> Baseline | None:
        """What the last round measured for the harness that it left behind."""
        last = next((record for record in self._earlier if record.baseline and record.finished), None)
        if not (last and last.baseline):
            return None
        verdict = last.verdict
        if not (last.merged and verdict and verdict.candidate_score is not None) or last.reverted:
            return last.baseline
        tasks = {task.task_id: sum(task.candidate) / len(task.candidate) for task in verdict.tasks if task.candidate}
        known = not last.landed_unscored and self._parts.repository.find(last.merged)
        inputs = self._parts.bench.fingerprint(last.merged) if known else ""
        return last.baseline.replace(score=verdict.candidate_score, interval=None, tasks=tasks, inputs=inputs)

    def _repeats(self, delta: Delta) -> str | None:
        for record in filter(self._is_sibling, self._parts.history.containing(delta.id, '"reverted": "')):
            if record.reverted and (record.change_id == delta.id or self._includes(delta, record)):
                return f"It repeats the change of round {record.id}, which a person reverted."
            same_base = record.baseline and record.baseline.inputs == self.baseline.inputs
            if record.status == "rejected" and record.change_id == delta.id and same_base and _still_holds(record):
                return f"It repeats the change of round {record.id}, which was rejected on this base."
        return None

    def _includes(self, delta: Delta, record: Round) -> bool:
        repository, old, new = self._parts.repository, record.base, str(record.candidate)
        if not (repository.find(old) and repository.find(new)):  # A shallow clone may lack them.
            return False
        change = Delta(before=repository.changes(new, old), after=repository.changes(old, new))
        return delta.includes(change.outside(self._config.harness.skills))

    def _is_sibling(self, record: Round) -> bool:
        return record.id != self._round_id and record.folder == self._parts.repository.folder


def _still_holds(rejection: Round) -> bool:
    """A person's word does. The gate's does for a while, unless an outage would have looked the same."""
    verdict = rejection.verdict
    if not verdict:  # A guard's objection is raised again if it still applies.
        return any(action.kind in ("reject", "close") for action in rejection.actions)
    return verdict.outcome == "better" or (verdict.rules_out_an_outage and now() - rejection.updated < BAN)
