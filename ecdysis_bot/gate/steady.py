"""The confident rule for as long as no task has given two different rewards on the same harness."""

import numpy as np

from ecdysis_bot.gate.contest import Contest, Counts, Decision, Floats, Mask, Request, differ, is_higher
from ecdysis_bot.gate.picking import best
from ecdysis_bot.gate.strict import why_not_ahead

TINY_SUITE = 8
"""Up to here, one call for everything is cheaper than staging."""
FIRST_LOOK = 8
WHOLE_SEARCH = 24
"""Up to this many failing tasks are all tried before a candidate is turned down."""
LARGE_STEP = 60
CHECKED_TASKS = 4
PROOF_REPEATS = 8
"""Agreeing repeats after which a suite counts as deterministic."""
PROOF_RUNS = 4
"""Agreeing runs, on any harness, after which one task does."""
STUCK_AFTER = 3
"""Further runs, mostly on other candidates, that left a task failing."""
SAFE_MARGIN = 3
"""A lead that rests on fewer tasks could come from stray flaky ones. Each task that fell may be one more."""


def steady(contest: Contest, repeats: int, echoes: Counts | int) -> Request | Decision:
    """`repeats` counts the repeated runs so far, which all agreed."""
    base, candidate = contest.base, contest.candidate
    proven, unrun = repeats >= PROOF_REPEATS, candidate.count == 0
    steps = np.where(~unrun & differ(candidate.mean, base.mean), candidate.mean - base.mean, 0)
    rose, room = steps > 0, _room(contest) * unrun
    runs = base.count + echoes

    if unrun.all():
        return _first_look(contest, room > 0, proven)
    if unrun.any() and not rose.any():
        return _search(contest, room > 0, runs)
    if unrun.any() and proven and not is_higher(float(steps.sum() + room.sum()), 0):
        return Decision("rejected", "The candidate breaks at least as much as it could fix.")
    request = _coverage(contest, room > 0, proven) | _checks(contest, steps, runs >= PROOF_RUNS, proven)
    if request.rollouts and rose.any():
        return request

    if contest.leads and rose.any():
        return Decision("better", "The candidate scored better, and every repeated run gave the same reward.")
    return Decision("rejected", why_not_ahead(contest))


def _room(contest: Contest) -> Floats:
    """How far each task could rise. 1 is taken for full marks unless some reward lies above it."""
    highest = max(contest.base.values.max(), contest.candidate.values.max(initial=0))
    return (1 if highest <= 1 else 1e9 * highest) - contest.base.mean


def _first_look(contest: Contest, hopeful: Mask, proven: bool) -> Request:
    """The targets, and a few of them again on the base, which shows early whether the suite is noisy."""
    aimed = hopeful & contest.targets
    look = best(aimed if aimed.any() else hopeful, FIRST_LOOK)
    if len(look) <= TINY_SUITE or not look.any():
        return _on_candidate(contest.owed.candidate > 0)
    again = best(look, CHECKED_TASKS)
    if len(look) > LARGE_STEP:  # Here a pass bought on a false lead costs far more than further repeats.
        again |= best(hopeful, round(len(look) ** 0.5))
    again &= not (proven or contest.whole_passes)
    # A task that the base passes shows whether the eval was working.
    look[np.flatnonzero(~hopeful)[-1:]] = True
    return Request(contest.base.short_of(2 * again), look.astype(int))


def _search(contest: Contest, hopeful: Mask, runs: Counts) -> Request | Decision:
    """Nothing has risen yet, so try the other tasks that could. Of very many, a sample shows any gain of size."""
    tried = int(((contest.candidate.count > 0) & (_room(contest) > 0)).sum())
    if not hopeful.any():
        return Decision("rejected", "No task that the base fails got better, so the score cannot be better.")
    failing = tried + int(hopeful.sum())
    # A gain on one task in twenty slips through a sample of this size about once in a hundred times.
    sample = max(WHOLE_SEARCH, round(failing * (1 - 0.01 ** (20 / len(hopeful)))))
    # Tasks that many edits have left failing take turns to sit out, too few of them to hide a gain of 5 points.
    stuck = int((hopeful & ~contest.targets & (runs - contest.trials >= STUCK_AFTER)).sum())
    sample = min(sample, failing - min(stuck, (len(hopeful) - 1) // 20, failing // 4))
    if tried >= sample:
        return Decision("rejected", f"None of the {tried} failing tasks that were tried got better.")
    # Targets come first, then the tasks that were run least, so the sample moves on from candidate to candidate.
    return _on_candidate(best(hopeful * (contest.targets + 1 / (1 + runs)), sample - tried))


def _coverage(contest: Contest, hopeful: Mask, proven: bool) -> Request:
    """What is owed. A large suite goes in parts, failing tasks first, so that harm can end it early."""
    owed = contest.owed.candidate > 0
    if not proven or owed.sum() <= LARGE_STEP or contest.steps_left <= 3 or contest.whole_passes:
        return contest.owed
    return _on_candidate(hopeful | best(owed & ~hopeful, int((owed & ~hopeful).sum() + 1) // 2))


def _checks(contest: Contest, steps: Floats, settled: Mask, proven: bool) -> Request:
    """Repeats of the tasks that changed: if any task is flaky, it is likely to be among them."""
    rose, unfinished = steps > 0, bool(contest.owed.candidate.any())
    if proven and (not contest.leads or _margin(steps) >= SAFE_MARGIN + (steps < 0).sum()):
        wanted: Counts = np.zeros(len(steps), int)
    elif contest.leads or unfinished:
        lone = rose.sum() == 1 and contest.leads and not contest.whole_passes
        wanted = best(rose & ~settled, CHECKED_TASKS) * (3 if lone else 2)
    else:
        wanted = best((steps < 0) & ~settled, CHECKED_TASKS) * 2
    on_base, on_candidate = contest.base.short_of(wanted), contest.candidate.short_of(wanted)
    if contest.whole_passes is not False:
        # Each call may cost a whole pass, and one more on the base may be all the proof that is needed.
        return Request(on_base.clip(max=1), on_candidate.clip(max=0 if on_base.any() else 1))
    return Request(on_base, on_candidate)


def _margin(steps: Floats) -> int:
    """How many of its best tasks the candidate would have to give back to lose its lead."""
    best_first = np.sort(steps)[::-1]
    return int((np.cumsum(best_first.clip(min=0)) < steps.sum() * (1 - 1e-9)).sum()) + 1


def _on_candidate(tasks: Mask) -> Request:
    return Request(np.zeros(len(tasks), int), tasks.astype(int))
