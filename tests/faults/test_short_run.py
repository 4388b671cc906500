from tests.faults.run import fault_run


def test_local_rounds_survive_faults(tmp_path, model):
    tally = fault_run(tmp_path, model, None, rounds=10, seed=3)
    assert tally["rounds"] >= 10 and tally["merged"] and tally["model faults"] and tally["eval faults"]


def test_rounds_on_a_forge_survive_faults(tmp_path, model, forge):
    tally = fault_run(tmp_path, model, forge, rounds=3, seed=3)
    assert tally["rounds"] >= 3 and tally["model faults"] + tally["forge errors"]
