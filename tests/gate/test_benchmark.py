from click.testing import CliRunner

from benchmarks.gate.__main__ import POLICIES, gains, main, play
from benchmarks.gate.no_gain import NO_OPS, TRADE_OFFS
from benchmarks.gate.worlds import Shape


def test_the_benchmark_prints_a_row_for_every_policy():
    result = CliRunner().invoke(
        main, ["--seeds", "1", "--size", "20", "--world", "clear", "--changes", "1", "--jobs", "1"]
    )
    assert result.exit_code == 0
    assert all(f"| clear | 20 | {label} |" in result.stdout for label in POLICIES)
    assert all(f"| {name} |" in result.stdout for name in NO_OPS | TRADE_OFFS)


def test_the_gate_gains_more_than_the_papers_loop_within_the_same_budget():
    ours, paper = (play(POLICIES[label], Shape(), 50, range(20)) for label in ("ecdysis-bot", "paper, 1 trial"))
    assert max(world.rollouts for world in ours + paper) <= 20 * 50
    assert sum(gains(ours, 20)) > sum(gains(paper, 20))


def test_the_real_world_starts_at_a_real_agents_pass_rate(shared_data):
    [world] = play(POLICIES["paper, 3 trials"], Shape(matrices=shared_data / "matrices"), 400, [0])
    assert 0.38 < world.rates(world.start).mean() < 0.48  # gpt-4o passes 42% of tau-bench's airline runs.
