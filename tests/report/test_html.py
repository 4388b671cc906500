"""The report in a real browser."""

import pytest

from ecdysis_bot.record.round import PullRequest, Round
from ecdysis_bot.report.html.page import render_page
from tests.report.browser import chromium_page
from tests.report.records import HOSTILE, long_history, record, saying, verdict

DIFF = "diff --git a/p.md b/p.md\n--- a/p.md\n+++ b/p.md\n@@ -1 +1 @@\n--- old rule\n+new rule\n"


@pytest.fixture(scope="module")
def page():
    with chromium_page() as page:
        yield page


@pytest.fixture
def visit(page, tmp_path):
    """Opens a report from disk, and fails the test if the page asks for anything or the browser complains."""
    file, events = tmp_path / "report.html", []

    def note(event):
        events.append(getattr(event, "url", event))

    def visit(rounds, diff=DIFF, name="airline", width=1200):
        file.write_text(render_page(name, list(rounds), lambda _: diff), encoding="utf-8")
        page.set_viewport_size({"width": width, "height": 800})
        page.goto(file.as_uri())
        return page

    for kind in ("request", "console"):
        page.on(kind, note)
    yield visit
    for kind in ("request", "console"):
        page.remove_listener(kind, note)
    assert set(events) == {file.as_uri()}


def test_hostile_text_is_shown_as_text(visit):
    hostile = saying(HOSTILE + "\ud800").replace(pull_request=PullRequest(number=1, url="javascript:void(0)"))
    page = visit([hostile], diff=f"+{HOSTILE}", name=HOSTILE)
    page.click(".transcript summary")
    for place in ("h1", "blockquote", ".diff"):
        assert "</details><script>document.title='owned'</script><img src=" in page.inner_text(place)
    assert page.locator("script, img, [onerror], a:not([href^='#'])").count() == 0
    assert page.title().endswith("training report")


def test_the_chart_marks_each_outcome_at_its_score_and_leads_to_the_round(visit):
    rounds = list(long_history(8, 40))
    page = visit(rounds)
    marked = {kind: page.locator(f".mark.{kind}").count() for kind in ("merged", "rejected", "reverted")}
    assert marked == {"merged": 3, "rejected": 2, "reverted": 1}
    assert (page.locator(".whisker").count(), page.locator(".plot .band").count()) == (7, 8)
    heights = [mark.bounding_box()["y"] for mark in page.locator(".mark.merged use").all()]
    assert heights == sorted(heights, reverse=True)
    assert not page.is_visible("#round-3")
    page.click(".mark[href='#round-3'] use")
    assert "Rule number 2" in page.inner_text("#round-3")
    assert page.inner_text("#round-3 .removed") == "--- old rule"


def test_the_grid_shows_what_each_round_left_behind(visit):
    page = visit([record("rejected"), record("merged")])
    cells = page.locator(".grid tr", has_text="t1").locator("td").all()
    assert [(cell.get_attribute("title"), cell.inner_text()) for cell in cells] == [
        ("0.00", ""),
        ("0.00", "▲"),
        ("1.00", "▲"),
    ]
    assert "$0.50" in page.inner_text("#cost")


def test_it_follows_the_colour_scheme_and_fits_a_phone(visit):
    page = visit([*long_history(30, 20), saying("long" * 100)], width=360)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    brightness = {}
    for scheme in ("dark", "light"):
        page.emulate_media(color_scheme=scheme)
        brightness[scheme] = page.evaluate("+getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0]")
    assert brightness["dark"] < 50 and brightness["light"] > 200


@pytest.mark.parametrize(("rounds", "tasks", "columns"), [(1000, 10, 200), (2, 5000, 2)])
def test_a_large_history_keeps_every_round_and_task(visit, rounds, tasks, columns):
    page = visit(long_history(rounds, tasks))
    counts = [page.locator(part).count() for part in (".round", ".mark", ".grid tbody tr", ".grid thead a")]
    assert counts == [rounds, rounds, tasks, columns]
    assert ("Not shown: the first 800 rounds" in page.inner_text("#tasks")) == (rounds > columns)


@pytest.mark.parametrize(
    ("rounds", "expected"),
    [
        ([], "No round has run yet"),
        ([Round(base_branch="main", base="a" * 40)], "not measured"),
        ([record(verdict=verdict(baseline_score=-30, candidate_score=250))], "-30.00 → 250.00"),
        ([record(verdict=verdict(baseline_score=1, candidate_score=1, gain=None))], "1.00 → 1.00"),
    ],
)
def test_odd_histories_have_a_page(visit, rounds, expected):
    assert expected in visit(rounds).inner_text("main")
