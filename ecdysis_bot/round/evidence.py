"""What is known about a round's base: its score, its failures, its files, and what earlier rounds tried."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

from ecdysis_bot.editor.editable import Editable
from ecdysis_bot.editor.guards import Guards
from ecdysis_bot.evaluation.baseline import baseline_of, drift
from ecdysis_bot.evaluation.seen_runs import seen_runs
from ecdysis_bot.evaluation.suite import Suite, measure_base
from ecdysis_bot.memory import lessons
from ecdysis_bot.record.round import Baseline, Round
from ecdysis_bot.repo.authorship import lines_by_rounds
from ecdysis_bot.results.groups.analysis import group_failures
from ecdysis_bot.reviewer.brief import Brief
from ecdysis_bot.round.repeats import repeated_change
from ecdysis_bot.round.services import Services


@dataclass(frozen=True)
class Evidence:
    suite: Suite
    baseline: Baseline
    drift: str
    withheld: frozenset[str]
    """The hidden and the test tasks."""
    editable: Editable
    guards: Guards
    brief: Brief
    text: Callable[[int], str]
    """The brief without secrets, fitted to a number of characters."""


def gather_evidence(services: Services, record: Round) -> Evidence:
    """Runs the eval, as far as the store lacks the base's trials."""
    config, repository = services.config, services.repository
    earlier = list(filter(record.is_sibling, services.history.rounds_known_to(record.base, lessons.REMEMBERED)))
    previous = _last_baseline(services, earlier)
    suite = measure_base(services.runner, record.id, record.base, previous)
    baseline = baseline_of(services.runner, suite, services.judge.scorer)
    runs, mark = seen_runs(services.runner, suite), suite.pass_mark
    editable, withheld = Editable.at(repository, record.base, config), suite.hidden.union(config.tasks.test)
    brief = Brief(
        runs=runs,
        groups=lessons.least_tried_first(group_failures(runs, mark.threshold, mark.direction).groups, earlier),
        pass_mark=mark,
        files=editable.files,
        may_edit=editable,
        scope=config.harness.scope,
        lessons=lambda characters: lessons.account(earlier, characters, withheld),
    )
    guards = Guards(
        config=config,
        editable=editable,
        secrets=services.secrets,
        task_ids={*suite.tasks, *config.tasks.test},
        runs=runs,
        repeats=partial(repeated_change, services, record, baseline),
        learned=lines_by_rounds(repository, record.base),
        pass_mark=mark,
    )
    text = cache(lambda characters: services.secrets.scrub(brief.text(characters)))
    return Evidence(suite, baseline, drift(previous, baseline), withheld, editable, guards, brief, text)


def _last_baseline(services: Services, earlier: list[Round]) -> Baseline | None:
    """What the last round measured for the harness that it left behind."""
    last = next((record for record in earlier if record.baseline and record.finished), None)
    if not (last and last.baseline):
        return None
    verdict = last.verdict
    if not (last.merged and verdict and verdict.candidate_score is not None) or last.reverted:
        return last.baseline
    tasks = {task.task_id: sum(task.candidate) / len(task.candidate) for task in verdict.tasks if task.candidate}
    known = not last.landed_unscored and services.repository.find(last.merged)
    inputs = services.runner.harness(last.merged).inputs if known else ""
    return last.baseline.replace(score=verdict.candidate_score, interval=None, tasks=tasks, inputs=inputs)
