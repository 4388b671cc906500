"""Prints the comparison as Markdown tables."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import click
import numpy as np

from benchmarks.gate.no_gain import NO_OPS, RARE_LOSSES, TRADE_OFFS, merge_rate
from benchmarks.gate.ours import ours
from benchmarks.gate.peers import paper, real_gepa
from benchmarks.gate.worlds import Log, Shape, World, shapes
from ecdysis_bot.gate.contest import Floats

PASSES = (10, 20)
FIRST_REPORTED_SEED = 10_000
"""Screening was designed on other seeds."""
NO_GAIN_SIZES = (10, 20, 50, 200, 1000)

# No model runs, so tokens are assumed: a fixed part for each call, and more for each failing run it is shown.
TOKENS_PER_CALL, TOKENS_PER_TRACE, MOST_TRACES = 3000, 600, 20
REVIEW_CALLS, TRACES_PER_DIAGNOSIS = 6, 10


def tokens(traces: int) -> int:
    return TOKENS_PER_CALL + TOKENS_PER_TRACE * min(traces, MOST_TRACES)


def calls_of_ours(log: Log) -> list[int]:
    """The tokens of each call. A round diagnoses every failing run and reviews once; each edit or repair is a call."""
    diagnoses = [
        min(TRACES_PER_DIAGNOSIS, failing - done)
        for failing in log.reviews
        for done in range(0, failing, TRACES_PER_DIAGNOSIS)
    ]
    return [tokens(traces) for traces in (*diagnoses, *log.reviews * REVIEW_CALLS, *log.traces)]


def calls_of_gepa(log: Log) -> list[int]:
    return [tokens(traces) for traces in log.traces]


def calls_of_paper(log: Log) -> list[int]:
    return calls_of_gepa(log) * (REVIEW_CALLS + 1)


@dataclass(frozen=True)
class Policy:
    play: Callable[[World, int], None]
    model_calls: Callable[[Log], list[int]]


OURS, NIGHTLY = "ecdysis-bot", "one round per invocation"
POLICIES = {
    OURS: Policy(ours, calls_of_ours),
    NIGHTLY: Policy(partial(ours, nightly=True), calls_of_ours),
    "GEPA": Policy(real_gepa, calls_of_gepa),
    "paper, 1 trial": Policy(partial(paper, trials=1), calls_of_paper),
    "paper, 3 trials": Policy(partial(paper, trials=3), calls_of_paper),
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
    return f"{np.mean(flags):.1%} of {len(flags)}" if flags else "-"


def merge_rates(worlds: Sequence[World]) -> list[str]:
    verdicts = [verdict for world in worlds for verdict in world.log.verdicts]
    return [
        share(merged for gain, merged in verdicts if abs(gain) < 1e-9),
        share(merged for gain, merged in verdicts if gain < -1e-9),
        share(merged for gain, merged in verdicts if gain > 0.05 - 1e-9),
    ]


def costs(policy: Policy, worlds: Sequence[World]) -> list[str]:
    calls = [tokens for world in worlds for tokens in policy.model_calls(world.log)]
    totals = sum(world.rollouts for world in worlds), len(calls), sum(calls) / 1000
    return [f"{total / len(worlds):.0f}" for total in totals]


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


def ratio(own: Floats, peer: Floats) -> str:
    """Of the means, with its standard error. Both played the same worlds."""
    if peer.mean() <= 0:
        return "-"
    lead = own.mean() / peer.mean()
    return f"{lead:.2f} ± {(own - lead * peer).std() / peer.mean() / len(own) ** 0.5:.2f}"


def measure(name: str, shape: Shape, size: int, seeds: range) -> tuple[list[str], str]:
    """A row for each policy, and one that sets ours against the best of the others."""
    runs = {label: play(policy, shape, size, seeds) for label, policy in POLICIES.items()}
    rows, points = [], {}
    for label, worlds in runs.items():
        points[label] = np.array([gains(worlds, passes) for passes in PASSES])
        cells = (f"{at.mean():.1f} ± {at.std() / len(seeds) ** 0.5:.1f}" for at in points[label])
        rows.append(row(name, size, label, *cells, *merge_rates(worlds), *costs(POLICIES[label], worlds)))
    own, nightly = points.pop(OURS), points.pop(NIGHTLY)
    best = [max(peers, key=np.mean) for peers in zip(*points.values(), strict=True)]
    leads = *map(ratio, own, best), ratio(nightly[-1], best[-1])
    most = 100 * np.mean([world.gain(world.start, frozenset()) for world in runs[OURS]])
    click.echo(f"Measured {name}, {size} tasks", err=True)
    return rows, row(name, size, f"{most:.1f}", *leads, *conduct(runs[OURS]))


def no_gain_table(seeds: range) -> list[str]:
    def cell(rate: float) -> str:
        return f"{100 * rate:.1f} ± {100 * (rate * (1 - rate) / len(seeds)) ** 0.5:.1f}"

    cases = [(f"{name}, screened first", draw, True) for name, draw in NO_OPS.items()]
    cases += [(name, draw, False) for name, draw in (NO_OPS | TRADE_OFFS | RARE_LOSSES).items()]
    return heading("% merged with no true gain", *(f"{size} tasks" for size in NO_GAIN_SIZES)) + [
        row(name, *(cell(merge_rate(draw, size, seeds, screened)) for size in NO_GAIN_SIZES))
        for name, draw, screened in cases
    ]


def reported(seeds: int) -> range:
    return range(FIRST_REPORTED_SEED, FIRST_REPORTED_SEED + seeds)


@click.command()
@click.option("--seeds", default=100, type=click.IntRange(1), help="Runs of each policy in each case.")
@click.option("--size", "sizes", default=(20, 50), multiple=True, help="Tasks in the suite.")
@click.option("--world", "chosen", multiple=True, type=click.Choice(list(shapes(Path()))), help="Default: all.")
@click.option("--changes", default=1000, type=click.IntRange(0), help="Changes with no true gain, per shape and size.")
@click.option("--jobs", type=click.IntRange(1), help="Processes. Default: one for each core.")
@click.option(
    "--matrices", default="../shared/data/matrices", type=Path, help="CSV files of agent, task_id and reward."
)
def main(
    seeds: int, sizes: tuple[int, ...], chosen: tuple[str, ...], changes: int, jobs: int | None, matrices: Path
) -> None:
    """Compare the gate with GEPA and the paper's loop. The edits and the rollouts are simulated."""
    wanted = {name: shape for name, shape in shapes(matrices).items() if name in chosen or not chosen}
    if not any(matrices.glob("*.csv")) and wanted.pop("real rates", None):
        click.echo(f"Skipping real rates: there are no CSV files in {matrices}. Give --matrices.", err=True)
    with ProcessPoolExecutor(jobs) as cores:
        no_gain = cores.submit(no_gain_table, reported(changes)) if changes else None
        cases = [
            cores.submit(measure, name, shape, size, reported(seeds))
            for name, shape in wanted.items()
            for size in sizes
        ]

    rates = ("no gain merged", "harmful merged", "5+ points merged")
    every = heading("world", "tasks", "policy", "gain at 10", "at 20", *rates, "rollouts", "model calls", "k tokens")
    leads = ("all there is", "over best peer at 10", "at 20", f"{NIGHTLY}, at 20")
    ratios = heading("world", "tasks", *leads, "interval held", "if merged", "steps", "calls")
    for rows, lead in (case.result() for case in cases):
        every += rows
        ratios.append(lead)
    click.echo("The edits are simulated. Gains are true gains in points, ± one standard error, after 10 and 20 passes.")
    click.echo("Tokens are assumed, not measured.")
    click.echo("\n".join(every + ratios + (no_gain.result() if no_gain else [])))


if __name__ == "__main__":
    main()
