import json
import re
from typing import get_args

import pytest

from ecdysis_bot.budget import Usage
from ecdysis_bot.gate.verdict import Split
from ecdysis_bot.record.round import Round, Status, WaitingFor
from ecdysis_bot.record.spec import Turn
from ecdysis_bot.report import markdown
from ecdysis_bot.report.summary_json import as_json
from ecdysis_bot.report.terminal import closing_summary, full_text, training_summary, verdict_text
from tests.report.records import record, saying, spec, task, verdict


def test_a_pull_request_opens_with_the_verdict_and_ends_with_the_way_back():
    merged = record(backend="github", folder="my agent")
    body = markdown.summary(merged)
    assert body.startswith("## Merged: 0.40 → 0.80 on 5 tasks (90% interval +0.05 to +0.62)")
    order = ["3 fixed, 1 broken, 1 unchanged", "| t3 |", "Check the fare class", "<details>", "What happens next"]
    assert sorted(order, key=body.index) == order
    assert "t4" not in body
    assert f"ecdysis-bot -C 'my agent' rollback {merged.id} --github" in body


def test_each_kind_of_waiting_says_its_own_next_step():
    steps = {why: markdown.summary(record().waiting(why, "")).split("happens next")[1] for why in get_args(WaitingFor)}
    assert len(set(steps.values())) == len(steps)
    assert "/ecdysis approve" in steps["spec_approval"]
    assert not any(re.search(r"^\s*/ecdysis", step, re.MULTILINE) for step in steps.values())


@pytest.mark.parametrize("status", get_args(Status))
def test_a_round_that_got_nowhere_still_has_every_view(status):
    bare = Round(base_branch="main", base="a" * 40, status=status, reason="It stopped early.")
    for text in (markdown.summary(bare), markdown.review(bare), closing_summary(bare), full_text(bare, "")):
        assert "It stopped early." in text
        assert "None" not in text
    assert as_json(bare).keys() == as_json(record()).keys()
    assert as_json(bare)["baseline_score"] is None


def test_an_errors_output_reaches_the_terminal_but_is_not_published():
    failed = record().ended("error", "The collector wrote nothing.\nraw trace")
    assert "raw trace" in closing_summary(failed)
    assert "raw trace" not in markdown.summary(failed) + markdown.review(failed)


def test_scores_are_not_claimed_for_what_was_not_scored():
    assert markdown.headline(record(landed_unscored=True)) == "Merged: what landed was not scored"
    skipped = task("t2", "fixed").replace(candidate=(), change="not_run")
    early = verdict(outcome="rejected", candidate_score=None, tasks=(task("t1", "broken"), skipped))
    assert "the candidate ran 1 of 2 tasks" in verdict_text(early)


def test_a_small_gain_does_not_read_as_a_tie():
    assert "0.500 → 0.502" in markdown.headline(record(verdict=verdict(baseline_score=0.5, candidate_score=0.502)))


@pytest.mark.parametrize("text", ["*" * 1600, "\x00" * 1600], ids=["stars", "nulls"])
def test_the_body_fits_at_5000_tasks_with_the_worst_text(text):
    assert len(markdown.summary(saying(text, many=2500).replace(drift=text))) < 60_000


@pytest.mark.parametrize("gap", ["\n", " ", "@"])
def test_a_long_review_is_split_and_nothing_is_dropped(gap):
    text = gap.join(f"w{n}x" for n in range(30_000))
    sections = markdown.review_sections(
        record(transcript=(Turn(role="critic", pass_number=2, text=text),), spec=spec(text))
    )
    assert max(map(len, sections)) < 55_000
    folds = [section.removeprefix("### Transcript\n\n") for section in sections]
    assert all(fold.startswith("<details>") and fold.endswith("</details>") for fold in folds)
    content = re.sub(r"</?details>|<summary>.*</summary>|[>\s\u200b]", "", "".join(sections))
    assert content.count("".join(text.split())) == 2


def test_the_closing_summary_has_scores_tasks_cost_and_the_way_back():
    text = closing_summary(record(drift="The base fell from 0.70."))
    for expected in ("0.40 → 0.80", "90% interval", "Hidden tasks", "pass^2", "t1, t2, h1", "12,000 tokens", "$0.25"):
        assert expected in text
    assert "The base fell" in text and "git revert cccccccccccc" in text
    assert "undo" not in closing_summary(record(reverted="d" * 40))


def test_an_unknown_price_is_not_zero():
    unpriced = record(usage=Usage(model_calls=3, unpriced_calls=3))
    assert "price unknown" in closing_summary(unpriced) and "$" not in closing_summary(unpriced)
    assert as_json(unpriced)["usd"] is None
    assert "$2.00 plus 3 calls of unknown price" in closing_summary(record(usage=unpriced.usage.replace(eval_usd=2)))


def test_json_has_the_promised_keys():
    promised = {"status": "merged", "base": "a" * 40, "candidate": "b" * 40, "merged": "c" * 40, "rollouts": 20}
    promised |= {"baseline_score": 0.4, "candidate_score": 0.8, "reason": "The gain is more than noise.", "id": "r"}
    assert promised.items() <= json.loads(json.dumps(as_json(record(id="r")))).items()


def test_a_training_is_summed_up_with_its_test_score():
    last = record("rejected", verdict=verdict(baseline_score=0.8), test=Split(tasks=20, base=0.35, candidate=0.6))
    text = training_summary([record(), last])
    assert text.startswith("2 rounds: 1 merged, 1 rejected")
    assert "0.40 → 0.80" in text and "$0.50" in text
    assert all("0.35 → 0.60 on 20 tasks" in view for view in (text, markdown.summary(last), full_text(last, "")))
    assert as_json(last)["test"]["candidate"] == 0.6
