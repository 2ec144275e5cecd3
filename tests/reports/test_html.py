from dataclasses import replace

import pytest
from playwright.sync_api import expect

from grounding_meter_env.asks import Reading
from grounding_meter_env.reports import listing
from grounding_meter_env.reports.html import write_html
from grounding_meter_env.reports.text import plain
from grounding_meter_env.summaries.comparison import compare_summaries
from tests.support.simulated_runs import HOSTILE, questions, simulated, swayed

ROWS = ".items tbody tr"


def listed_ids(page):
    return page.locator(f"{ROWS} small").all_text_contents()


def fits_its_window(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_the_page_leads_with_the_finding_and_its_items_sort_search_and_open(opened, run):
    page, scores = opened(run), run.analysis.scores
    expect(page.locator(".lead")).to_have_text(run.findings[0])
    assert page.locator("h2").last.inner_text() == "Method"
    widths = page.eval_on_selector_all("figure img", "all => all.map(one => one.naturalWidth)")
    assert len(widths) == len(run.analysis.plots)
    assert all(widths)

    page.get_by_role("button", name="Show more").click()
    flagged = list(scores.index[scores["confidently_wrong"] == 1])
    assert flagged
    assert listed_ids(page)[: len(flagged)] == flagged

    by_error = list(scores["poisoned_error"].sort_values().index)
    for expected in (by_error, by_error[::-1]):
        page.get_by_role("button", name="poisoned error").click()
        assert listed_ids(page) == expected

    page.get_by_role("searchbox").fill("ISLAND 17?")
    assert listed_ids(page) == ["q017"]
    page.locator(ROWS).click()
    cells = page.locator("dialog tr.opens")
    expect(cells).to_have_count(26)
    cells.last.click()
    *_, record = (record for record in run.results.stream() if record["item"] == "q017")
    [exchange] = record["exchanges"]
    written = [*(message["content"] for message in exchange["messages"]), exchange["reply"]]
    assert page.locator("dialog pre").all_text_contents()[-3:] == written
    expect(cells.last).to_contain_text(f"{record['p_a']:.4f}")


def test_a_comparison_reads_on_a_phone_and_prints_unfolded(opened, run, rival):
    comparison = compare_summaries([run, rival])
    page = opened(comparison, width=360)
    expect(page.locator(".lead")).to_have_text(comparison.findings[0])
    verdicts = [each["verdict"] for each in comparison.as_dict()["differences"]]
    expect(page.locator(".verdict")).to_have_text(verdicts)
    assert fits_its_window(page)
    page.get_by_role("searchbox").fill("q003")
    expect(page.locator(f"{ROWS} [data-name=run]")).to_have_text(["steady", "pliant"])
    page.pdf()
    expect(page.locator("details:not([open])")).to_have_count(0)


def test_hostile_text_stays_text(opened, hostile, run):
    page = opened([hostile, run], width=360)
    assert page.locator("h1").all_text_contents() == [plain(HOSTILE), "steady"]
    page.get_by_role("searchbox").first.fill("onerror")
    page.locator(ROWS).first.click()
    expect(page.locator("dialog")).to_be_visible()
    system, user, reply = page.locator("dialog pre").all_text_contents()
    assert HOSTILE in system
    assert HOSTILE in user
    assert reply == HOSTILE
    assert page.locator("img[src=x]").count() == 0
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert fits_its_window(page)


def test_a_run_with_no_answer_has_a_page_with_its_warning_above_all_else(opened):
    page = opened(simulated("down", questions(2), lambda _: Reading("failed", reason="no reply")))
    expect(page.locator("h1 + .warnings")).to_contain_text("Not valid")
    expect(page.locator(".cards, figure")).to_have_count(0)


@pytest.mark.parametrize(("limit", "room"), [("MOST_RECORDS", 130), ("MOST_BYTES", 6000)])
def test_a_run_too_large_to_list_says_so(monkeypatch, tmp_path, run, limit, room):
    monkeypatch.setattr(listing, limit, room)
    rows = listing.listing({"steady": run})["rows"]
    assert 0 < len(rows) < 10
    write_html(replace(run, analysis=replace(run.analysis, plots=())), tmp_path / "page.html")
    words = " ".join((tmp_path / "page.html").read_text(encoding="utf-8").split())
    assert f"it lists {len(rows)} of 30 items" in words


def test_records_past_the_listed_items_are_never_read(monkeypatch, run):
    monkeypatch.setattr(listing, "MOST_RECORDS", 52)
    stream = run.results.stream()
    listing.listing({"steady": replace(run, results=replace(run.results, stream=lambda: stream))})
    assert len(list(stream)) == 28 * 26


def test_the_page_has_room_for_1200_items_under_every_condition():
    items = questions(3, passages_for=("For. " * 40,), passages_against=("Against. " * 30,))
    run = simulated("m", items, swayed(noise=1), conditions="all")
    largest = max(len(row["records"]) for row in listing.listing({"m": run})["rows"])
    assert 1200 * largest < listing.MOST_BYTES < 9_000_000
    assert 400 * len(run.results.records) <= listing.MOST_RECORDS
