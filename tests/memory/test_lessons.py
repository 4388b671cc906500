from itertools import count

import pytest

from ecdysis_bot.gate.verdict import Split
from ecdysis_bot.memory.lessons import REMEMBERED, account, least_tried_first
from ecdysis_bot.record.round import Action, GroupSummary
from tests.report.records import record, saying, spec, task, verdict


def rejected(description="Add a rule", **fields):
    return record("rejected", **{"spec": spec(description), "reason": "The score did not rise."} | fields)


def test_a_lesson_says_what_was_tried_and_how_it_went():
    flat = verdict(targets=Split(tasks=2, base=0.5, candidate=0.5))
    assert account([rejected(verdict=flat)], 2000, ()) == (
        "- rejected: Tried agent/prompt.md: Add a rule. Its target tasks did not rise (0.50 → 0.50). It broke t3. "
        "Why: The score did not rise."
    )
    assert account([record().waiting("next_run", ""), record("no_failures", spec=None)], 2000, ()) == ""


@pytest.mark.parametrize("characters", [0, 40, 600, 6000])
def test_an_endless_history_fits_the_budget_and_is_not_read_to_its_end(characters):
    read = count()
    endless = (rejected(f"Rule {number} " + "and so on " * 200) for number in read)
    text = account(endless, characters, ())
    assert characters - 140 <= len(text) <= characters
    assert next(read) == REMEMBERED
    if characters >= 600:
        assert "Rule 0 " in text and "The score did not rise" in text


def test_reverts_and_peoples_words_outlive_plain_rejections():
    undone = record(reverted="d" * 40, actions=(Action(kind="revert", person="a", text="it leaked fares"),))
    refused = rejected(actions=(Action(kind="reject", person="a", text="keep the prompt short"),))
    text = account([*(rejected(f"Rule {n}") for n in range(40)), refused, undone], 600, ())
    assert text.splitlines()[-1].startswith("- reverted: ") and "Rule 2" not in text
    assert "Rule 0" in text and "keep the prompt short" in text and "it leaked fares" in text


def test_hidden_and_withheld_tasks_are_never_named():
    words = "Helps vault-1, (VAULT-2) and vault/3[a] but not open-4"
    judged = verdict(tasks=(task("vault-1", "broken", hidden=True), task("vault/3[a]", "broken")))
    first = saying(words).replace(status="rejected", verdict=judged, reason=f"It adds the ids {words}")
    second = rejected(words, baseline=record().baseline.replace(hidden=("vault-2",)))
    for characters in (150, 300, 600, 6000):
        assert "vault" not in account([first, second], characters, ["vault/3[a]"]).lower()
    assert "open-4" in account([first], 6000, ())


def test_a_numeric_task_is_withheld_without_spoiling_other_numbers():
    reason = "It ran 7 tasks."
    text = account([rejected("Fix 7, 17 and 0.7", reason=reason, verdict=verdict(reason=reason))], 900, ["7"])
    assert "Fix […], 17 and 0.7" in text and reason in text


GROUPS = tuple(GroupSummary(key=key, tasks=(f"{key}1", f"{key}2"), failures=2, recurring=True) for key in "abc")


@pytest.mark.parametrize(
    ("history", "order"),
    [
        ("", "abc"),
        ("a a", "abc"),
        ("a a a", "bca"),
        ("b b b a a a", "cab"),
        ("c c c b b b a a a", "abc"),
        ("a A a a a", "abc"),
        ("a b a B a", "bca"),
    ],
)
def test_a_group_that_resisted_gives_way(history, order):
    """A letter is an attempt on that group, newest first. A capital one merged."""
    rounds = [
        record("merged" if key.isupper() else "rejected", groups=GROUPS, spec=spec(targets=(f"{key.lower()}1",)))
        for key in history.split()
    ]
    assert "".join(group.key for group in least_tried_first(GROUPS, iter(rounds))) == order


def test_an_outage_is_no_attempt():
    outages = [record("error", groups=GROUPS, spec=None, verdict=None)] * 5
    assert least_tried_first(GROUPS, outages) == list(GROUPS)


def test_what_the_last_merge_broke_comes_first():
    merge = record("merged", groups=GROUPS, verdict=verdict(tasks=(task(GROUPS[-1].tasks[0], "broken"),)))
    assert least_tried_first(GROUPS, [merge]) == [GROUPS[-1], *GROUPS[:-1]]
