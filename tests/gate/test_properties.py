"""Whatever the collector does: no merge without a strictly higher score, and no budget passed."""

import random
from fractions import Fraction

from hypothesis import given, settings
from hypothesis import strategies as st

from ecdysis_bot.common.errors import EcdysisError
from ecdysis_bot.evaluation.score_rules import ATTEMPTS
from tests.gate.rig import DROPPED, MOST_STEPS, Rig, ids

REWARDS = st.sampled_from([0, 0, 1, 1, 1, 0.3, 0.1 + 0.2, -2, 5])
ANYTHING = REWARDS | REWARDS | st.sampled_from([None, float("nan"), DROPPED])


@st.composite
def rigs(draw):
    """Each task draws its result from a short list. The rig notes every result in `given`."""
    size, rng = draw(st.integers(1, 14)), random.Random(draw(st.integers(0, 999)))
    choices = draw(st.sampled_from([1, 3]))
    base = {task: draw(st.lists(REWARDS, min_size=1, max_size=choices)) for task in ids(size)}
    changes = st.dictionaries(st.sampled_from(ids(size)), st.lists(ANYTHING, min_size=1, max_size=choices))
    new = base | draw(changes)
    given = {side: {task: [] for task in ids(size)} for side in ("base", "new")}

    def harness(side, results):
        def run(task):
            given[side][task].append(rng.choice(results[task]))
            return given[side][task][-1]

        return run

    config = {
        "gate": {
            "rule": draw(st.sampled_from(["confident", "confident", "strict"])),
            "trials": draw(st.integers(1, 2)),
        },
        "budget": {"rollouts": draw(st.none() | st.integers(2 * size, 8 * size))},
    }
    behavior = {"ignores_tasks": draw(st.booleans()), "per_call": draw(st.integers(1, 2))}
    rig = Rig(size, base=harness("base", base), new=harness("new", new), config=config, **behavior)
    rig.given = given
    return rig


def exact_total(results):
    """Computed apart from the product. A task without a score counts as 0, the most it can."""
    scored = ([Fraction(r) for r in runs if isinstance(r, int | float) and r == r] for runs in results.values())
    return sum(sum(runs) / len(runs) for runs in scored if runs)


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(rigs(), st.lists(st.sampled_from(ids(16)), max_size=4))
def test_the_gate_keeps_its_promises(rig, targets):
    try:
        verdict = rig.judge(*targets)
    except EcdysisError as error:
        assert "budget" in str(error)
    else:
        scored = all(isinstance(r, int | float) and r == r for runs in rig.given["new"].values() for r in runs)
        assert rig.steps <= MOST_STEPS * (1 if scored else ATTEMPTS)
        if verdict.outcome == "better":
            assert all(rig.given["new"].values())
            assert exact_total(rig.given["new"]) - exact_total(rig.given["base"]) > 1e-12
            assert verdict.candidate_score > verdict.baseline_score
    if (limit := rig.config.budget.rollouts) is not None:
        # Nothing can foretell that the first step for some tasks will run them all.
        partial = [call for call in rig.calls if call.tasks and len(call.tasks) < len(rig.tasks)]
        surprise = rig.ignores_tasks and bool(partial) and partial[0] in rig.last_step
        assert len(rig.runs) - surprise * len(rig.tasks) * rig.per_call <= limit
