"""The default rule on deterministic and on noisy suites. All noise is seeded."""

import random
from collections import Counter
from statistics import fmean, median

import numpy as np
import pytest

from tests.gate.rig import MOST_STEPS, Rig, but, coins, ids, passing, table


def rigs(base, new, seeds, **options):
    """Each with targets. Like a spec's, they were seen to fail, which includes those that failed by bad luck."""
    for seed in range(seeds):
        rig = Rig(len(base), base=coins(base, seed), new=coins(new, seed + 1000), **options)
        yield rig, [run.task_id for run in rig.evidence("r1", "base") if run.reward < 1][:6]


def contests(*arguments, **options):
    return (rig.judge(*targets) for rig, targets in rigs(*arguments, **options))


def merged(verdicts):
    return fmean(verdict.outcome == "better" for verdict in verdicts)


@pytest.mark.parametrize("size", [1, 5, 12, 30])
@pytest.mark.parametrize("targets", [(), ("t0",), ("no such task",)])
@pytest.mark.parametrize("ignores_tasks", [False, True])
def test_a_gain_on_one_task_merges_whatever_the_spec_named(size, targets, ignores_tasks):
    base, last = passing(size // 2, size), f"t{size - 1}"
    rig = Rig(size, base=base, new=lambda task: 1 if task == last else base(task), ignores_tasks=ignores_tasks)
    assert rig.screen(new=targets)["new"].gain
    rig.runs.clear()
    verdict = rig.judge(*targets)
    assert verdict.outcome == "better"
    assert [result.task_id for result in verdict.tasks if result.change != "unchanged"] == [last]
    assert len(rig.runs) <= 6 * size + 4  # Three passes, three placebos.


@pytest.mark.parametrize("size", [5, 20])
@pytest.mark.parametrize("change", [{}, {"t0": 0}, {"t0": 0, "t4": 1}, {"t0": 0, "t1": 0, "t4": 1}])
def test_a_tie_or_a_loss_on_a_deterministic_suite_is_rejected(size, change):
    base = passing(3, size)
    rig = Rig(size, base=base, new=lambda task: change.get(task, base(task)))
    assert rig.judge("t4").outcome == "rejected"
    assert len(rig.runs) <= 2 * size + 10


def test_a_wide_gain_on_a_deterministic_suite_costs_one_pass_on_each_side():
    rig = Rig(30, base=passing(10, 30), new=passing(16, 30))
    assert rig.judge().outcome == "better"
    assert Counter(commit for commit, _ in rig.runs) == {"base": 2 * 30, "new": 30}


@pytest.mark.parametrize(("wins", "losses", "outcome"), [(16, 1, "better"), (9, 7, "inconclusive"), (4, 5, "rejected")])
def test_wins_must_outweigh_losses_by_more_than_chance(wins, losses, outcome):
    new = table(*[0] * losses, *[1] * (18 - losses + wins), *[0] * (18 - wins))
    assert Rig(36, base=passing(18, 36), new=new).judge().outcome == outcome


@pytest.mark.parametrize(("confidence", "outcome"), [(0.8, "better"), (0.99, "inconclusive")])
def test_confidence_sets_the_bar(confidence, outcome):
    new = but(passing(17, 30), t0=0)  # Seven wins to one loss: p is 9 in 256.
    rig = Rig(30, base=passing(10, 30), new=new, config={"gate": {"confidence": confidence}})
    assert rig.judge().outcome == outcome


def test_a_reshuffle_behind_a_cache_seldom_merges():
    def cached(seed):
        def harness(commit):
            return lambda task: float(random.Random(f"{seed} {commit} {task}").random() < 0.6)

        return Rig(12, base=harness("base"), new=harness("new"), placebo=harness)

    assert merged(cached(seed).judge() for seed in range(100)) <= 0.05


@pytest.mark.parametrize("moved", ["t7", "t8", "t0"])
def test_a_clean_gain_does_not_merge_if_an_edit_that_means_nothing_moves_a_task(moved):
    base = passing(5, 10)
    placebo = but(base, **{moved: 1 - base(moved)})
    assert Rig(10, base=base, new=but(base, t7=1), placebo=lambda commit: placebo).judge().outcome == "inconclusive"


def test_a_gain_on_one_task_does_not_merge_if_a_repeat_shows_a_loss():
    base, luck = passing(5, 10), iter([1, 1, 0])
    new = but(base, t7=1)
    rig = Rig(10, base=base, new=lambda task: next(luck, 1) if task == "t0" else new(task))
    assert rig.judge().outcome == "inconclusive"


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
    new = base[:100] + [0.95, 0.7, 0.95, 0.95] * 25
    assert fmean(rig.round(*targets) for rig, targets in rigs(base, new, 30)) >= 0.7


@pytest.mark.parametrize("ignores_tasks", [False, True])
def test_a_clear_gain_on_a_noisy_suite_merges_and_lies_in_its_interval(ignores_tasks):
    verdicts = list(contests([0.1] * 12 + [0.7] * 18, [0.9] * 12 + [0.7] * 18, 40, ignores_tasks=ignores_tasks))
    assert merged(verdicts) >= 0.8
    assert fmean(verdict.gain.low <= 0.32 <= verdict.gain.high for verdict in verdicts if verdict.gain) >= 0.85


def test_the_interval_agrees_with_the_verdict():
    verdicts = [verdict for verdict in contests([0.5] * 20, [0.68] * 20, 150) if verdict.gain]
    assert 0.2 < merged(verdicts) < 0.8
    assert all((verdict.gain.low > 0) == (verdict.outcome == "better") for verdict in verdicts)


@pytest.mark.parametrize(("spread", "gain"), [(0.1, 0.15), (0.002, 0.01)])
@pytest.mark.parametrize("scale", [1, 100])
def test_fractional_gains_are_told_from_noise_of_any_size(spread, gain, scale):
    def graded(shift, seed):
        rng = random.Random(seed)
        return lambda task: scale * min(1, 0.3 + int(task[1:]) / 50 + shift + rng.gauss(0, spread))

    def rate(shift, seeds):
        return fmean(Rig(20, base=graded(0, seed), new=graded(shift, seed + 999)).round() for seed in range(seeds))

    assert rate(gain, 30) >= 0.8
    assert rate(0, 100) <= 0.05


def test_on_a_large_suite_a_no_op_mostly_costs_a_sliver_of_a_pass_and_a_first_gain_one_on_each_side():
    rates, passes = [0.05] * 1000 + [0.9] * 4000, []
    for seed in range(0, 10, 2):
        rig = Rig(5000, base=coins(rates, seed), idle=coins(rates, seed + 1), new=coins([0.9] * 400 + rates[400:], 99))
        assert not rig.round(*ids(20), candidate="idle")
        passes.append(len(rig.runs) / 5000 - 1)
    assert median(passes) < 0.2
    rig.runs.clear()
    assert rig.round(*ids(20), round_id="r2")
    assert len(rig.runs) < 2 * 5000 + 500
    assert rig.steps <= MOST_STEPS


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


@pytest.mark.parametrize(("on_hidden", "why"), [(0, "hidden tasks fell"), (0.5, "hidden tasks gained nothing")])
def test_hidden_tasks_that_fall_or_stay_flat_stop_a_wide_gain(on_hidden, why):
    rig = Rig(60, base=lambda task: 0.5, new=lambda task: on_hidden if task in hidden else 1)
    hidden = set(rig.baseline("r1", "base", None).hidden)
    verdict = rig.judge()
    assert verdict.outcome == "rejected"
    assert why in verdict.reason
    assert verdict.candidate_score > verdict.baseline_score


def test_flat_hidden_tasks_do_not_stop_a_gain_so_narrow_that_it_may_have_missed_them():
    rig = Rig(60, base=lambda task: 0, new=lambda task: float(task in fixed))
    fixed = [run.task_id for run in rig.evidence("r1", "base")][:6]
    verdict = rig.judge()
    assert (verdict.outcome, verdict.hidden.candidate) == ("better", 0)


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
