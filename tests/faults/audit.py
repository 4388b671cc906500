"""What has to be true after any number of faults."""

import json

from tests.faults.world import lines_at, true_score


def eval_calls(scored_log):
    """The harness's lines and the fault of each call."""
    return [json.loads(line) for line in scored_log.read_text().splitlines() if line.endswith('"]')]


def audit(git, rounds, started, scored_log):
    """`git` runs in the repository that holds the base. `started` has the id of each round that spent anything."""
    scored = [lines for lines, _ in eval_calls(scored_log)]
    log = git("log", "--format=%H %(trailers:key=Ecdysis-Round,valueonly,separator=%x20)", "main").splitlines()
    landed = [tuple(line.split()) for line in log if len(line.split()) > 1]
    for commit, round_id in landed:
        before, after = lines_at(git, f"{commit}^"), lines_at(git, commit)
        assert before in scored and after in scored, f"{round_id} merged unscored"
        assert true_score(after) > true_score(before), f"{round_id} merged without a gain"

    assert sorted(landed) == sorted((r.merged, r.id) for r in rounds if r.merged), "the base and the history disagree"
    assert started <= {record.id for record in rounds}, "a round was lost"
    assert all(record.finished for record in rounds), "a round was left unfinished"
    changes = [line for line in lines_at(git, "main") if "change" in line]
    assert len(changes) == len(set(changes)), "a change landed twice"
    # A repaired or carried fix adds a line of its own.
    assert len(changes) == sum(len(lines_at(git, c)) - len(lines_at(git, f"{c}^")) for c, _ in landed) >= len(landed)
    for record in rounds:
        assert not record.candidate or git("merge-base", record.candidate, "ecdysis/history") == record.candidate
    assert not git("for-each-ref", "refs/heads/ecdysis/round", "refs/ecdysis/lease"), "a branch was left behind"
    git("fsck", "--strict", "--no-dangling")
