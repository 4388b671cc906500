"""The base's score as the record holds it, and how it stands to the last round's."""

import numpy as np

from ecdysis_bot.evaluation.runner import Runner
from ecdysis_bot.evaluation.score_rules import pool
from ecdysis_bot.evaluation.scorer import Scorer, own_score
from ecdysis_bot.evaluation.suite import Suite, before_gate
from ecdysis_bot.gate.contest import differ
from ecdysis_bot.gate.drift import is_worse
from ecdysis_bot.gate.strict import interval_of_mean
from ecdysis_bot.record.round import Baseline


def baseline_of(runner: Runner, suite: Suite, scorer: Scorer | None = None) -> Baseline:
    calls, gate = before_gate(runner, suite), runner.config.gate
    side = pool((call.batch for call in calls), suite.tasks)
    trials = max(gate.trials, int(side.count.min()))
    own = own_score(scorer, calls, side, suite, trials) if gate.rule == "strict" and scorer else None
    means = suite.pass_mark.sign * side.mean + 0  # Adding 0 turns -0.0 into 0.0.
    scores = pool((call.batch for call in calls), suite.tasks, suite.weights)
    return Baseline(
        score=suite.pass_mark.sign * scores.score + 0 if own is None else own,
        interval=interval_of_mean(suite.pass_mark.sign * scores.mean) if own is None else None,
        tasks=dict(zip(suite.tasks, means.tolist(), strict=True)),
        hidden=tuple(sorted(suite.hidden)),
        unscored=suite.unscored,
        inputs=suite.base.inputs,
        pass_mark=suite.pass_mark,
    )


def drift(previous: Baseline | None, current: Baseline) -> str:
    shared = [task for task in current.tasks if previous and task in previous.tasks]
    if not (previous and shared):
        return ""
    old, new = (np.array([baseline.tasks[task] for task in shared]) for baseline in (previous, current))
    if not is_worse(current.pass_mark.sign * (new - old) * differ(new, old)):
        return ""
    cause = (
        "Nothing in `inputs` changed, so the model or a service that the eval calls probably did."
        if previous.inputs == current.inputs
        else "The cause may be a commit since then, or a change in the model."
    )
    before, after, tasks = old.mean(), new.mean(), len(shared)
    moved = f"{'fell' if after < before else 'rose'} from {before:.2f} to {after:.2f}"
    return f"The baseline {moved} on the same {tasks} tasks, more than noise. {cause}"
