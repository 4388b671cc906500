"""Prints the comparison as Markdown tables."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import click
import numpy as np

from benchmarks.gate.ours import ours
from benchmarks.gate.peers import paper, real_gepa
from benchmarks.gate.worlds import Shape, World, shapes

PASSES = (10, 20)
FIRST_REPORTED_SEED = 10_000
"""The gate's constants were chosen on other seeds."""

# No model runs, so tokens are assumed: a fixed part for each call, and more for each failing run it is shown.
TOKENS_PER_CALL, TOKENS_PER_TRACE, MOST_TRACES = 3000, 600, 20


@dataclass(frozen=True)
class Policy:
    play: Callable[[World, int], None]
    calls_per_proposal: int = 7
    """Six for the review and at least one for the edit."""


OURS = "ecdysis-bot"
POLICIES = {
    OURS: Policy(ours),
    "GEPA": Policy(real_gepa, calls_per_proposal=1),
    "paper, 1 trial": Policy(partial(paper, trials=1)),
    "paper, 3 trials": Policy(partial(paper, trials=3)),
}


def play(policy: Policy, shape: Shape, size: int, seeds: Iterable[int]) -> list[World]:
    worlds = [World(shape, size, seed) for seed in seeds]
    for world in worlds:
        policy.play(world, max(PASSES) * size)
    return worlds


def gains(worlds: Sequence[World], passes: int) -> list[float]:
    """The true gain, in points, of the answer that each run held when it had spent this many passes."""
    answers = (
        [world.start, *(harness for spent, harness in world.log.kept if spent <= passes * world.size)][-1]
        for world in worlds
    )
    return [100 * world.gain(world.start, answer) for world, answer in zip(worlds, answers, strict=True)]


def share(flags: Iterable[bool]) -> str:
    flags = list(flags)
    return f"{np.mean(flags):.1%}" if flags else "-"


def merge_rates(worlds: Sequence[World]) -> list[str]:
    verdicts = [verdict for world in worlds for verdict in world.log.verdicts]
    return [
        share(merged for gain, merged in verdicts if abs(gain) < 1e-9),
        share(merged for gain, merged in verdicts if gain < -1e-9),
        share(merged for gain, merged in verdicts if gain > 0.05 - 1e-9),
    ]


def costs(policy: Policy, worlds: Sequence[World]) -> list[str]:
    traces = np.array([count for world in worlds for count in world.log.traces])
    tokens = (TOKENS_PER_CALL + TOKENS_PER_TRACE * traces.clip(max=MOST_TRACES)).sum() * policy.calls_per_proposal
    rollouts, calls = sum(world.rollouts for world in worlds), len(traces) * policy.calls_per_proposal
    return [f"{total / len(worlds):.0f}" for total in (rollouts, calls, tokens / 1000)]


def conduct(worlds: Sequence[World]) -> list[str]:
    logs = [world.log for world in worlds]
    intervals = [interval for log in logs for interval in log.intervals]
    steps, calls = np.concatenate([[log.steps, log.calls] for log in logs], axis=1)
    return [
        share(held for held, _ in intervals),
        share(held for held, merged in intervals if merged),
        f"{steps.mean():.1f} / {steps.max():.0f}",
        f"{calls.mean():.1f}",
    ]


def row(*cells: object) -> str:
    return f"| {' | '.join(map(str, cells))} |"


def heading(*cells: str) -> list[str]:
    return ["", row(*cells), "|---" * len(cells) + "|"]


def measure(name: str, shape: Shape, size: int, seeds: int | None) -> tuple[list[str], str]:
    """A row for each policy, and one that sets ours against the best of the others."""
    seeds = seeds or min(400, max(2, 40_000 // size))
    numbers = range(FIRST_REPORTED_SEED, FIRST_REPORTED_SEED + seeds)
    runs = {label: play(policy, shape, size, numbers) for label, policy in POLICIES.items()}
    rows, means = [], {}
    for label, worlds in runs.items():
        points = np.array([gains(worlds, passes) for passes in PASSES])
        means[label] = points.mean(1)
        cells = (f"{at.mean():.1f} ± {at.std() / seeds**0.5:.1f}" for at in points)
        rows.append(row(name, size, label, *cells, *merge_rates(worlds), *costs(POLICIES[label], worlds)))
    lead = means.pop(OURS) / np.max(list(means.values()), axis=0)
    most = 100 * np.mean([world.gain(world.start, frozenset()) for world in runs[OURS]])
    click.echo(f"Measured {name}, {size} tasks", err=True)
    return rows, row(name, size, f"{most:.1f}", *(f"{ratio:.2f}x" for ratio in lead), *conduct(runs[OURS]))


@click.command()
@click.option("--seeds", type=int, help="Runs of each policy in each case. Default: 400, or fewer over 100 tasks.")
@click.option("--size", "sizes", default=(20, 50, 200), multiple=True, help="Tasks in the suite.")
@click.option("--world", "chosen", multiple=True, type=click.Choice(list(shapes(Path()))), help="Default: all.")
@click.option(
    "--matrices", default="../shared/data/matrices", type=Path, help="CSV files of agent, task_id and reward."
)
def main(seeds: int | None, sizes: tuple[int, ...], chosen: tuple[str, ...], matrices: Path) -> None:
    """Compare the gate with GEPA and the paper's loop. The edits and the rollouts are simulated."""
    wanted = {name: shape for name, shape in shapes(matrices).items() if name in chosen or not chosen}
    if not any(matrices.glob("*.csv")) and wanted.pop("real rates", None):
        click.echo(f"Skipping real rates: there are no CSV files in {matrices}. Give --matrices.", err=True)
    with ProcessPoolExecutor() as cores:
        cases = [cores.submit(measure, name, shape, size, seeds) for name, shape in wanted.items() for size in sizes]

    rates = ("no-op merged", "harmful merged", "5+ points merged")
    every = heading("world", "tasks", "policy", "gain at 10", "at 20", *rates, "rollouts", "model calls", "k tokens")
    leads = ("all there is", "over best peer at 10", "at 20")
    ratios = heading("world", "tasks", *leads, "interval held", "if merged", "steps", "calls")
    for rows, ratio in (case.result() for case in cases):
        every += rows
        ratios.append(ratio)
    click.echo("The edits are simulated. Gains are true gains in points, ± one standard error, after 10 and 20 passes.")
    click.echo("\n".join(every + ratios))


if __name__ == "__main__":
    main()
