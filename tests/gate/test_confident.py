"""The default rule on deterministic and on noisy suites. All noise is seeded."""

import random
from collections import Counter
from statistics import fmean, median

import numpy as np
import pytest
from ecdysis_bot.gate.noise import Repeats, Scale

from ecdysis_bot.gate.contest import MAX_STEPS, Side
from tests.gate.rig import Rig, coins, ids, table


def passing(count, of):
    return table(*[1] * count, *[0] * (of - count))


def contests(base, new, seeds, **options):
    """Like a spec, it names tasks that were seen to fail, which includes those that failed by bad luck."""
    for seed in range(seeds):
        rig = Rig(len(base), base=coins(base, seed), new=coins(new, seed + 1000), **options)
        failed = [run.task_id for run in rig.evidence("r1", "base") if run.reward < 1]
        yield rig.judge(*failed[:6])


def merged(verdicts):
    return fmean(verdict.outcome == "better" for verdict in verdicts)


@pytest.mark.parametrize("size", [1, 5, 12, 30])
@pytest.mark.parametrize("targets", [(), ("t0",), ("no such task",)])
@pytest.mark.parametrize("ignores_tasks", [False, True])
def test_a_gain_on_one_task_merges_whatever_the_spec_named(size, targets, ignores_tasks):
    base, last = passing(size // 2, size), f"t{size - 1}"
    rig = Rig(size, base=base, new=lambda task: 1 if task == last else base(task), ignores_tasks=ignores_tasks)
    verdict = rig.judge(*targets)
    assert verdict.outcome == "better"
    assert [result.task_id for result in verdict.tasks if result.change != "unchanged"] == [last]
    assert len(rig.runs) <= (6 * size + 1 if ignores_tasks else 3 * size + 8)


@pytest.mark.parametrize("size", [5, 20])
@pytest.mark.parametrize("change", [{}, {"t0": 0}, {"t0": 0, "t4": 1}, {"t0": 0, "t1": 0, "t4": 1}])
def test_a_tie_or_a_loss_on_a_deterministic_suite_is_rejected(size, change):
    base = passing(3, size)
    rig = Rig(size, base=base, new=lambda task: change.get(task, base(task)))
    assert rig.judge("t4").outcome == "rejected"
    assert len(rig.runs) <= 2 * size + 10


def test_a_suite_known_to_be_deterministic_runs_each_task_once_and_the_fixed_ones_on_the_base_again():
    rig = Rig(30, base=passing(10, 30), new=passing(16, 30), newer=passing(22, 30), same=passing(22, 30))
    assert rig.judge(*ids(16)[10:]).outcome == "better"
    rig.runs.clear()
    assert rig.judge(*ids(22)[16:], base="new", candidate="newer", round_id="r2").outcome == "better"
    assert sorted(rig.runs) == sorted(
        [*(("newer", task) for task in ids(30)), *(("new", task) for task in ids(22)[16:])]
    )
    rig.runs.clear()
    assert rig.judge("t22", base="newer", candidate="same", round_id="r3").outcome == "rejected"
    assert sorted(rig.runs) == [("same", task) for task in ids(30)[21:]]


def test_tasks_that_never_move_sit_out_in_turn_but_hide_no_gain_of_five_points():
    def after_many_rejections():
        rig = Rig(50, base=passing(30, 50), **{f"idle{number}": passing(30, 50) for number in range(6)})
        for number in range(6):
            rig.judge("t30", candidate=f"idle{number}", round_id=f"r{number}")
        return rig

    rig = after_many_rejections()
    left_out = [set(ids(50)[30:]) - {task for commit, task in rig.runs if commit == f"idle{n}"} for n in (0, 4, 5)]
    assert [len(tasks) for tasks in left_out] == [0, 2, 2]
    assert not left_out[1] & left_out[2]
    for first in range(31, 48):
        rig, risen = after_many_rejections(), ids(50)[first : first + 3]
        rig.harnesses["new"] = lambda task, risen=risen: 1 if task in risen else passing(30, 50)(task)
        assert rig.judge("t30", round_id="last").outcome == "better"


@pytest.mark.parametrize("rates", [[0.5] * 6, [0.5] * 20, [1] * 10 + [0] * 7 + [0.5], [1] * 10 + [0] * 5 + [0.5] * 5])
@pytest.mark.parametrize("ignores_tasks", [False, True])
def test_a_change_that_does_nothing_seldom_merges(rates, ignores_tasks):
    assert merged(contests(rates, rates, 150, ignores_tasks=ignores_tasks)) <= 0.08


@pytest.mark.parametrize("size", [50, 200])
@pytest.mark.parametrize("rate", [0.85, 0.95])
def test_failures_that_were_only_bad_luck_do_not_make_a_no_op_look_like_a_fix(size, rate):
    assert merged(contests([rate] * size, [rate] * size, 40)) <= 0.08


def test_a_few_flaky_tasks_in_a_large_suite_do_not_pass_for_a_gain():
    rates = [1] * 105 + [0] * 70 + [0.5] * 25
    assert merged(contests(rates, rates, 60)) <= 0.05


def test_a_harmful_change_hardly_ever_merges():
    assert merged(contests([0.7] * 20, [0.55] * 20, 100)) <= 0.03


def test_a_gain_spread_over_every_task_merges():
    assert merged(contests([0.5] * 200, [0.7] * 200, 20)) >= 0.85


def test_a_gain_at_the_far_end_of_a_sorted_suite_is_found_though_the_spec_points_elsewhere():
    base = [0.05, 0.7, 0.95, 0.95] * 50
    assert merged(contests(base, base[:100] + [0.95, 0.7, 0.95, 0.95] * 25, 30)) >= 0.7


@pytest.mark.parametrize("ignores_tasks", [False, True])
def test_a_clear_gain_on_a_noisy_suite_merges_and_lies_in_its_interval(ignores_tasks):
    verdicts = list(contests([0.1] * 6 + [0.7] * 24, [0.9] * 6 + [0.7] * 24, 40, ignores_tasks=ignores_tasks))
    assert merged(verdicts) >= 0.8
    assert fmean(verdict.gain.low <= 0.16 <= verdict.gain.high for verdict in verdicts if verdict.gain) >= 0.85


@pytest.mark.parametrize(("spread", "gain"), [(0.1, 0.15), (0.002, 0.01)])
@pytest.mark.parametrize("scale", [1, 100])
def test_fractional_gains_are_told_from_noise_of_any_size(spread, gain, scale):
    def graded(shift, seed):
        rng = random.Random(seed)
        return lambda task: scale * (0.3 + int(task[1:]) / 50 + shift + rng.gauss(0, spread))

    def rate(shift, seeds):
        return merged(Rig(20, base=graded(0, seed), new=graded(shift, seed + 999)).judge() for seed in range(seeds))

    assert rate(gain, 30) >= 0.8
    assert rate(0, 100) <= 0.05


@pytest.mark.parametrize("checks", [1, 5, 20])
def test_two_runs_of_each_task_measure_a_rubrics_noise_without_bias(checks):
    rewards = np.random.default_rng(0).binomial(checks, 0.6, (4000, 2)) / checks
    side = Side(rewards.tolist(), np.zeros(4000), np.zeros(4000, bool))
    assert Scale.between(0, 1, Repeats().plus(side, 0, 1)).dispersion == pytest.approx(1 / checks, rel=0.1)


def test_on_a_large_suite_a_no_op_mostly_costs_a_sliver_of_a_pass_and_a_first_gain_one_on_each_side():
    rates, passes = [0.05] * 1000 + [0.9] * 4000, []
    for seed in range(0, 10, 2):
        rig = Rig(5000, base=coins(rates, seed), idle=coins(rates, seed + 1), new=coins([0.9] * 400 + rates[400:], 99))
        assert rig.judge(*ids(20), candidate="idle").outcome != "better"
        passes.append(len(rig.runs) / 5000 - 1)
    assert median(passes) < 0.2
    rig.runs.clear()
    assert rig.judge(*ids(20), round_id="r2").outcome == "better"
    assert len(rig.runs) < 2 * 5000 + 500
    assert rig.steps <= MAX_STEPS


def test_thousands_of_tasks_do_not_add_up_to_a_gain_where_nothing_changed():
    rates = np.random.default_rng(0).beta(0.35, 0.3, 2000).tolist()
    rigs = (Rig(2000, base=coins(rates, seed), new=coins(rates, seed + 99)) for seed in range(8))
    assert merged(rig.compare("base", "new", None, None) for rig in rigs) == 0


def test_hidden_tasks_count_and_are_reported_apart_but_never_shown():
    rig = Rig(60, base=lambda task: 0, new=lambda task: float(task in hidden))
    hidden = set(rig.baseline("r1", "base", None).hidden)
    assert 5 < len(hidden) < 20
    assert {run.task_id for run in rig.evidence("r1", "base")} == set(ids(60)) - hidden
    verdict = rig.judge("t0")
    assert (verdict.outcome, verdict.seen.candidate, verdict.hidden.candidate) == ("better", 0, 1)


@pytest.mark.parametrize(("size", "gate"), [(39, {}), (60, {"rule": "strict"}), (60, {"hidden": 0})])
def test_no_task_is_hidden_in_a_small_suite_or_under_strict(size, gate):
    assert not Rig(size, base=lambda task: 0, config={"gate": gate}).baseline("r1", "base", None).hidden


def test_trials_is_the_least_number_of_passes_for_a_merge():
    rig = Rig(12, base=passing(4, 12), new=passing(9, 12), config={"gate": {"trials": 3}})
    assert rig.judge("t5").outcome == "better"
    assert min(Counter(rig.runs).values()) == 3


def test_compare_scores_both_sides_on_the_named_tasks_even_for_a_loser():
    rig = Rig(30, base=passing(25, 30), new=passing(20, 30), config={"tasks": {"test": ids(30)[10:]}})
    verdict = rig.compare("base", "new", tuple(ids(30)[10:]), trials=2)
    assert (verdict.outcome, verdict.baseline_score, verdict.candidate_score) == ("rejected", 0.75, 0.5)
    assert (verdict.pass_k.k, len(rig.runs)) == (2, 80)
