"""Actions as text, and results that are cut."""

import re

import pytest

from ecdysis_bot.agent.actions import Action, Refused, actions_in
from ecdysis_bot.agent.result import paged


def parsed(text):
    return list(actions_in(text, ["read", "write"], with_body=["write"]))


def test_an_action_starts_a_line_or_follows_another():
    text = 'I could <read path="no"/> it.\n<b>Bold</b>\n```\n  <read path="a > b" line=3 /><read path=\'"c"\'>\n```'
    assert parsed(text) == [Action("read", {"path": "a > b", "line": "3"}), Action("read", {"path": '"c"'})]


def test_a_body_is_taken_as_it_stands():
    code = '\n    if a < b and c == "\\n":\n<read path="x"/>\n        print("</write>")\n'
    assert parsed(f'<write path="a.py">\n{code}\n</write>') == [Action("write", {"path": "a.py"}, code)]


@pytest.mark.parametrize("text", ['<write path="a">\nHalf of', '<write path="a" text="x"/>\n<write path="b">y</write>'])
def test_a_body_that_is_missing_or_not_closed_is_refused(text):
    with pytest.raises(Refused, match="between <write> and </write>"):
        parsed(text)


@pytest.mark.parametrize("text", ["".join(f"line {n}\n" for n in range(500)), "x" * 5000])
def test_following_the_cuts_gives_the_whole_text(text):
    action, read = Action("read", {"path": 'a "b"'}), ""
    while cut := re.fullmatch(r"(.*)\n\[Cut: .* To go on: (.*)\]", page := paged(action, text).within(600), re.DOTALL):
        assert len(page) <= 600
        read += cut[1]
        [action] = parsed(cut[2])
    assert action["path"] == 'a "b"' and (read + page).replace("\n", "") == text.replace("\n", "")
