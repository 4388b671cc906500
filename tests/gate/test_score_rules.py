"""What counts as a score, under both rules."""

import itertools
import random

import pytest

from ecdysis_bot.common.errors import BudgetSpent, EcdysisError, Outage, UsageError
from tests.gate.rig import DROPPED, Crash, Rig, but, coins, ids, passing, table

both_rules = pytest.mark.parametrize("rule", [{"gate": {"rule": "strict"}}, {"gate": {}}], ids=["strict", "confident"])
HALF = table(1, 1, 1, 1, 1, 0, 0, 0, 0, 0)
BETTER = table(1, 1, 1, 1, 1, 1, 1, 1, 0, 0)


def raising(error):
    def harness(task):
        raise error

    return harness


def blip(harness, task, times=1):
    """The task's first runs come back unscored."""
    runs = itertools.count()
    return lambda asked: None if asked == task and next(runs) < times else harness(asked)


@pytest.mark.parametrize(("error", "message"), [(Crash, "out of cheese"), (TimeoutError, "timed out")])
def test_a_failed_first_pass_is_an_error_and_fixes_nothing(error, message):
    rig = Rig(10, base=raising(error))
    with pytest.raises(EcdysisError, match=message):
        rig.baseline("r1", "base", None)
    rig.harnesses["base"] = HALF
    assert rig.baseline("r1", "base", None).score == 0.5


def test_an_empty_first_pass_is_an_error():
    with pytest.raises(EcdysisError, match="no results"):
        Rig(3, base=lambda task: DROPPED).baseline("r1", "base", None)


def test_a_set_that_shrank_is_an_error_unless_the_inputs_changed(tmp_path):
    previous = Rig(10, base=HALF).baseline("r1", "base", None)
    rig = Rig(8, base=HALF, other=HALF, folder=tmp_path)
    with pytest.raises(EcdysisError, match=r"shrank.*t8, t9"):
        rig.baseline("r2", "base", previous)
    assert len(rig.baseline("r2", "other", previous).tasks) == 8

    rig.tasks = ids(10)
    rig.restart().resume(())
    assert rig.baseline("r2", "base", previous).score == 0.5


def test_an_unscored_run_of_the_base_is_run_again():
    rig = Rig(10, base=blip(HALF, "t0", times=2))
    assert rig.baseline("r1", "base", None).score == 0.5
    assert [call.tasks for call in rig.calls] == [None, ("t0",), ("t0",)]


@both_rules
@pytest.mark.parametrize("result", [None, float("nan"), float("inf")])
def test_a_task_that_the_base_never_scores_is_left_out_on_both_sides(rule, result):
    rig = Rig(10, base=but(HALF, t9=result), new=but(HALF, t9=1), config=rule)
    assert rig.baseline("r1", "base", None).unscored == ("t9",)
    verdict = rig.judge("t9")
    assert (verdict.outcome, verdict.baseline_score) == ("rejected", 5 / 9)
    assert rig.runs.count(("base", "t9")) == 3


def test_an_outage_is_an_error_and_is_measured_again(tmp_path):
    down = {"reward": None, "error": "503 from the model"}
    rig = Rig(10, base=but(HALF, t0=down, t1=down, t2=down), folder=tmp_path)
    with pytest.raises(EcdysisError, match=r"3 of the base's 10 tasks.*503 from the model"):
        rig.baseline("r1", "base", None)
    rig.harnesses["base"] = HALF
    rig.restart().resume(())
    assert rig.baseline("r1", "base", None).score == 0.5


def test_skipped_tasks_are_no_outage_and_are_not_run_again():
    skipped = {"reward": None, "skipped": True}
    rig = Rig(10, base=but(HALF, t0=skipped, t1=skipped, t2=skipped, t3=skipped))
    assert len(rig.baseline("r1", "base", None).tasks) == 6
    assert len(rig.calls) == 1


@both_rules
@pytest.mark.parametrize("result", [DROPPED, None, float("nan"), {"reward": 1, "skipped": True}])
def test_a_task_that_only_the_candidate_cannot_score_counts_as_zero(rule, result):
    dodges = Rig(10, base=HALF, new=lambda task: HALF(task) or result, config=rule)
    assert dodges.judge("t5").outcome == "rejected"

    verdict = Rig(20, base=passing(5, 20), new=but(passing(15, 20), t0=result), config=rule).judge("t5")
    assert (verdict.outcome, verdict.candidate_score) == ("better", 0.7)
    assert "1 of 20 tasks unscored" in verdict.reason


@both_rules
@pytest.mark.parametrize("error", [Crash, TimeoutError])
def test_a_candidate_that_breaks_the_collector_is_rejected(rule, error):
    rig = Rig(10, base=HALF, new=raising(error), config=rule)
    assert rig.judge("t5").outcome == "rejected"
    assert rig.runs.count(("new", "t5")) == (3 if error is Crash else 1)


@both_rules
@pytest.mark.parametrize("down", [lambda task: None, raising(Crash), raising(TimeoutError)])
def test_an_outage_during_the_gate_is_an_error_and_not_a_rejection(rule, down, tmp_path):
    rig = Rig(10, base=HALF, new=down, config=rule, folder=tmp_path)
    rig.baseline("r1", "base", None)
    rig.harnesses["base"] = down
    with pytest.raises(Outage, match="both sides"):
        rig.judge("t5")
    assert rig.store.batches() == ()
    rig.harnesses = {"base": HALF, "new": BETTER}
    rig.restart().resume(())
    assert rig.judge("t5").outcome == "better"


@both_rules
@pytest.mark.parametrize("scorer", [None, lambda runs: sum(run.reward for run in runs)])
def test_a_candidate_that_leaves_over_a_fifth_unscored_is_rejected_even_if_it_leads(rule, scorer):
    new = but(HALF, t5=1, t6=1, t7=DROPPED, t8=DROPPED, t9=DROPPED)
    verdict = Rig(10, base=HALF, new=new, config=rule, scorer=scorer).judge("t5")
    assert (verdict.outcome, verdict.candidate_score) == ("rejected", 0.7)


@both_rules
def test_going_unscored_gains_nothing_when_rewards_are_negative(rule):
    base = table(-1, -1, -5, -5)
    assert Rig(4, base=base, new=but(base, t2=None, t3=DROPPED), config=rule).judge("t2").outcome == "rejected"


@pytest.mark.parametrize(("rule", "most"), [("strict", 55), ("confident", 10)])
def test_going_unscored_in_place_of_failing_gains_nothing(rule, most):
    """Left out and run again, those runs would lift 0.5 to 0.875. The strict rule merges half of all no-ops anyway."""
    merged = 0
    for seed in range(100):
        honest = coins([0.5] * 20, seed + 100)
        rig = Rig(
            20, base=coins([0.5] * 20, seed), new=lambda t, h=honest: h(t) or None, config={"gate": {"rule": rule}}
        )
        merged += rig.judge().outcome == "better"
    assert merged <= most


@both_rules
def test_one_mishap_is_not_held_against_the_candidate(rule):
    verdict = Rig(10, base=HALF, new=blip(but(HALF, t5=1), "t0"), config=rule).judge("t5")
    assert (verdict.outcome, verdict.candidate_score) == ("better", 0.6)


@both_rules
def test_mishaps_on_both_sides_do_not_block_a_gain(rule):
    rng = random.Random(0)

    def patchy(harness):
        return lambda task: None if rng.random() < 0.15 else harness(task)

    rig = Rig(30, base=patchy(table(*[1] * 15, *[0] * 15)), new=patchy(table(*[1] * 22, *[0] * 8)), config=rule)
    assert rig.judge("t15", "t16").outcome == "better"


@both_rules
def test_tasks_that_only_the_candidate_has_are_ignored(rule):
    rig = Rig(10, base=lambda task: HALF(task), new=lambda task: HALF(task) if task in ids(10) else 1, config=rule)
    rig.baseline("r1", "base", None)
    rig.tasks, rig.ignores_tasks = ids(20), True
    verdict = rig.judge()
    assert (verdict.outcome, verdict.candidate_score, len(verdict.tasks)) == ("rejected", 0.5, 10)


@both_rules
def test_floating_point_error_is_a_tie(rule):
    verdict = Rig(3, base=table(0.3, 0.3, 0.7), new=table(0.1 + 0.2, 0.1 + 0.2, 0.7), config=rule).judge("t0")
    assert verdict.outcome == "rejected"
    assert "tie" in verdict.reason


@both_rules
@pytest.mark.parametrize("rewards", [(0.2, 0.2001), (-30, -20), (1, 7), (1e6, 1e6 + 1)])
def test_rewards_may_have_any_scale(rule, rewards):
    low, high = rewards
    rig = Rig(12, base=lambda task: low, new=but(lambda task: low, t11=high), config=rule)
    assert rig.judge("t0").outcome == "better"


@both_rules
@pytest.mark.parametrize("tasks", [{"test": ["t8", "t9"]}, {"train": ids(8), "test": ["t8", "t9"]}])
def test_test_tasks_are_neither_shown_nor_gated_nor_paid_for_twice(rule, tasks):
    rig = Rig(10, base=HALF, new=but(HALF, t8=1, t9=1), config=rule | {"tasks": tasks})
    for round_id in ("r1", "r2"):
        assert {run.task_id for run in rig.evidence(round_id, "base")} == set(ids(8))
        assert rig.judge("t9", round_id=round_id).outcome == "rejected"
    assert sum(task == "t9" for _, task in rig.runs) == (0 if "train" in tasks else 1)


def test_an_unknown_training_task_is_named():
    with pytest.raises(UsageError, match=r"nothing for typo"):
        Rig(10, base=HALF, config={"tasks": {"train": ["t0", "typo"]}}).baseline("r1", "base", None)


@both_rules
def test_several_trials_in_one_call_all_count(rule):
    rig = Rig(10, base=HALF, new=BETTER, per_call=3, config={"gate": rule["gate"] | {"trials": 3}})
    verdict = rig.judge("t5")
    assert (verdict.outcome, verdict.pass_k.k, verdict.pass_k.candidate) == ("better", 3, 0.8)
    assert len(rig.runs) == 90  # Three calls: the base, the candidate, and the base again or a placebo.


@both_rules
def test_a_candidate_with_the_same_inputs_ties_at_no_cost(rule):
    rig = Rig(10, base=coins([0.5] * 10, 0), config=rule)
    assert rig.judge(candidate="base'").outcome == "rejected"
    assert len(rig.calls) == 1


@both_rules
def test_running_out_of_budget_is_inconclusive_and_buys_nothing_in_vain(rule):
    rig = Rig(10, base=HALF, new=BETTER, config=rule | {"budget": {"rollouts": 19}})
    verdict = rig.judge("t5")
    assert (verdict.outcome, verdict.candidate_score, len(rig.runs)) == ("inconclusive", None, 10)
    with pytest.raises(BudgetSpent):
        Rig(10, base=HALF, config=rule | {"budget": {"rollouts": 0}}).judge()


def test_strict_measures_both_sides_afresh_in_each_round():
    rig = Rig(10, base=HALF, new=BETTER, newer=BETTER, config={"gate": {"rule": "strict", "trials": 2}})
    assert rig.judge().outcome == "better"
    assert rig.judge(base="new", candidate="newer", round_id="r2").outcome == "rejected"
    assert len(rig.runs) == 2 * 2 * 2 * 10 + 10  # The first merge checks the list of tasks.


def brevity(trajectories):
    return -sum(len(run.output) for run in trajectories) / len(trajectories)


def wordy(harness, letters):
    return lambda task: {"reward": harness(task), "output": "x" * letters}


def test_under_strict_a_scorer_decides_alone():
    rig = Rig(10, base=wordy(BETTER, 9), new=wordy(HALF, 4), scorer=brevity, config={"gate": {"rule": "strict"}})
    verdict = rig.judge()
    assert (verdict.outcome, verdict.baseline_score, verdict.candidate_score) == ("better", -9, -4)
    assert rig.baseline("r1", "base", None).score == -9


@pytest.mark.parametrize(
    ("new", "letters", "outcome"), [(BETTER, 4, "better"), (BETTER, 9, "rejected"), (HALF, 4, "rejected")]
)
def test_under_confident_a_scorer_is_needed_on_top(new, letters, outcome):
    assert Rig(10, base=wordy(HALF, 9), new=wordy(new, letters), scorer=brevity).judge("t5").outcome == outcome


def test_a_scorer_must_return_a_finite_number():
    with pytest.raises(EcdysisError, match="finite"):
        Rig(10, base=HALF, new=BETTER, scorer=lambda runs: float("nan")).judge()
