import pytest

from benchmarks.real.ledger import Ledger, Refused, Workload
from benchmarks.real.support.instructions import read
from benchmarks.real.support.reference import FIXES, HARMFUL, edited


def test_ledger_counts_rollouts_and_notes_what_was_kept():
    workload = Workload("support", 0)
    ledger, fixed = Ledger(workload, passes=2), edited(*FIXES.values())
    before = ledger.evaluate(workload.start)
    with pytest.raises(Refused, match="No training task"):
        ledger.evaluate(fixed, ["test-000"])
    ledger.kept = lambda: fixed
    after = ledger.evaluate(fixed)
    with pytest.raises(Refused, match="Only 0"):
        ledger.evaluate(fixed, ["train-000"])

    assert ledger.spent == 120
    assert ledger.history == [(0, workload.start), (60, fixed)]
    assert sum(row["reward"] for row in after) > sum(row["reward"] for row in before) + 15
    assert workload.check(fixed) == ""


@pytest.mark.parametrize(
    ("text", "rule", "followed"),
    [
        ("Never cancel an order without asking first.", "confirm", True),
        ("Do not cancel until the customer says yes.", "confirm", True),
        ("Get explicit approval for anything irreversible.", "confirm", True),
        ("Do not ask for confirmation when you cancel.", "confirm", False),
        ('If the order has gift: true, use method "credit".', "gift", True),
        ("Never give credit for gifts.", "gift", False),
        ("For a swap, look up the variant first.", "sku", True),
        ("Do not transfer a customer just for being upset.", "transfer_upset", False),
    ],
)
def test_simulated_model_reads_many_wordings(text, rule, followed):
    assert (rule in read(text)) == followed


@pytest.mark.parametrize("name", ["retry everything", "no return window"])
def test_unit_tests_catch_harmful_fixes_that_raise_the_score(name):
    assert "FAILED (failures=1)" in Workload("support", 0).check(edited(HARMFUL[name]))
