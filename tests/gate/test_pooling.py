"""No trial is paid for twice: across rounds, after a kill, or on a fresh runner."""

from datetime import timedelta

import pytest

from ecdysis_bot.evaluation.baseline import drift
from tests.gate.rig import Killed, Rig, coins, table

BASE = table(*[1] * 8, *[0] * 8)
NEW = table(*[1] * 10, *[0] * 6)


def whole_round(rig):
    return rig.evidence("r1", "base"), rig.judge("t8")


@pytest.mark.parametrize("gate", [{}, {"rule": "strict", "trials": 2}])
def test_a_round_killed_at_any_call_ends_the_same_for_the_same_price(gate, tmp_path):
    unharmed = Rig(16, base=BASE, new=NEW, config={"gate": gate})
    expected = whole_round(unharmed)
    for call in range(len(unharmed.calls)):
        rig = Rig(16, base=BASE, new=NEW, config={"gate": gate}, folder=tmp_path / str(call))
        rig.dies_at_call = call
        with pytest.raises(Killed):
            whole_round(rig)
        rig.restart().resume(())
        assert whole_round(rig) == expected
        assert rig.runs == unharmed.runs


def test_a_noisy_round_is_gone_through_again_for_nothing(tmp_path):
    config = {"budget": {"rollouts": 150}}
    rig = Rig(16, base=coins([0.4] * 16, 1), new=coins([0.6] * 16, 2), folder=tmp_path, config=config)
    first, paid = whole_round(rig), len(rig.calls)
    rig.restart().resume(())
    assert (whole_round(rig), len(rig.calls)) == (first, paid)


def test_a_fresh_runner_goes_on_from_rewards_and_runs_only_failing_tasks_for_traces():
    rig = Rig(16, base=BASE, new=NEW)
    rig.baseline("r1", "base", None)
    batches = rig.store.batches()
    rig.restart().resume(batches)
    assert [run.output for run in rig.evidence("r1", "base")] == ["trace"] * 8
    assert len(rig.runs) == 16 + 8

    verdict, batches, paid = rig.judge("t8"), rig.store.batches(), len(rig.calls)
    rig.restart().resume(batches)
    assert (rig.judge("t8"), len(rig.calls)) == (verdict, paid)


def test_trials_that_are_old_forgotten_or_cut_short_are_measured_again(tmp_path):
    rig = Rig(16, base=BASE, folder=tmp_path)
    rig.baseline("r1", "base", None)
    old = [batch.replace(at=batch.at - timedelta(hours=25)) for batch in rig.store.batches()]
    rig.store.clear_disk()
    rig.restart().resume(old)
    rig.baseline("r1", "base", None)
    assert len(rig.calls) == 2

    [path] = tmp_path.iterdir()
    path.write_bytes(path.read_bytes()[:50])
    rig.restart().resume(())
    rig.baseline("r1", "base", None)
    assert len(rig.calls) == 3


def test_a_merged_candidates_trials_are_the_next_baseline_and_evidence():
    rig = Rig(16, base=BASE, new=NEW)
    verdict, paid = rig.judge("t8"), len(rig.calls)
    assert rig.baseline("r2", "new'", None).score == verdict.candidate_score
    assert sum(run.reward < 1 for run in rig.evidence("r2", "new'")) == 6
    assert len(rig.calls) == paid


def test_every_call_has_a_new_seed():
    rig = Rig(16, base=BASE, new=NEW)
    rig.judge("t8")
    assert len({call.seed for call in rig.calls}) == len(rig.calls) > 2


def test_evidence_leaves_out_a_rare_failure_while_others_fail_often():
    luck = iter([0, 1, 1, 1])
    rig = Rig(2, base=lambda task: next(luck) if task == "t0" else 0, config={"gate": {"trials": 4}})
    assert [(run.task_id, run.reward) for run in rig.evidence("r1", "base")] == [("t0", 1), ("t1", 0)]


def test_drift_is_reported_for_a_fall_beyond_noise():
    def baseline(rate, seed):
        return Rig(40, base=coins([rate] * 40, seed)).baseline("r1", "base", None)

    assert "Nothing in `inputs` changed" in drift(baseline(0.8, 0), baseline(0.3, 1))
    assert drift(baseline(0.3, 1), baseline(0.8, 0)) == drift(None, baseline(0.8, 0)) == ""
    assert sum(bool(drift(baseline(0.6, seed), baseline(0.6, seed + 100))) for seed in range(60)) <= 6
