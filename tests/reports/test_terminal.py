import io
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.console import Console

from grounding_meter_env.asks import Reading
from grounding_meter_env.reports.terminal import print_comparison, print_summary
from grounding_meter_env.reports.text import plain
from grounding_meter_env.stats.estimators import Estimate
from grounding_meter_env.summaries.comparison import compare_summaries
from grounding_meter_env.summaries.numbers import interval_of, value_of
from tests.support.simulated_runs import HOSTILE, following, questions, simulated


def printed(printer, subject, encoding="utf-8"):
    file = io.TextIOWrapper(io.BytesIO(), encoding=encoding)
    printer(subject, Console(file=file, width=80, force_terminal=False))
    file.flush()
    return file.buffer.getvalue().decode(encoding)


def unwrapped(output):
    return " ".join(output.split())


def test_a_summary_fits_two_screens_and_gives_findings_and_figures(run):
    output = printed(print_summary, run)
    assert len(output.splitlines()) <= 64
    assert unwrapped(output).startswith("steady grounding · 30 items · read by logprobs The model")
    assert all(finding in unwrapped(output) for finding in run.findings)
    error = run.metrics["poisoned_error"]
    assert f"poisoned_error {error.value:.2f} {error.low:.2f} to" in unwrapped(output)
    assert "obscure (15)" in output
    assert "Cells: 780 read." in output


def test_the_bars_are_as_long_as_the_curve_is_high():
    output = printed(print_summary, simulated("m", questions(4), following(0.75)))
    assert [line.count("█") for line in output.splitlines() if "█" in line][:3] == [20, 30, 30]


def test_warnings_come_before_anything_that_could_be_taken_for_a_finding():
    run = simulated("down", questions(2), lambda _: Reading("failed", reason="no reply"))
    output = unwrapped(printed(print_summary, run))
    assert output.index("Not valid") < output.index("measures nothing") < output.index("n/a")


def test_a_comparison_gives_each_difference_with_its_verdict():
    runs = [simulated(f"m{share}", questions(12), following(share)) for share in (0.6, 0.9)]
    output = printed(print_comparison, compare_summaries(runs))
    [row] = [line for line in output.splitlines() if line.startswith("  poisoned_error")]
    assert (row.split()[1], row.split()[-1]) == ("+0.30", "worse")
    assert "m0.9 minus m0.6" in output


@pytest.mark.parametrize("encoding", ["utf-8", "ascii", "cp1252"])
def test_hostile_text_stays_text_in_any_encoding(hostile, run, encoding):
    for output in (
        printed(print_summary, hostile, encoding),
        printed(print_comparison, compare_summaries([hostile, run]), encoding),
    ):
        assert plain(HOSTILE)[:-3] in unwrapped(output)
        assert not {"\x1b", "\x07"} & set(output)
        assert ("█" if encoding == "utf-8" else "#") * 3 in output


@settings(max_examples=100, derandomize=True)
@given(st.text(st.characters(max_codepoint=0xA0) | st.characters(exclude_categories=())))
def test_plain_text_has_no_control_character_but_tab_and_newline(text):
    kinds = {unicodedata.category(letter) for letter in plain(text) if letter not in "\t\n"}
    assert not kinds & {"Cc", "Cs"}


def test_plain_leaves_ordinary_text_alone_and_spells_out_the_rest():
    assert plain("Zürich\t東京 $5\n") == "Zürich\t東京 $5\n"
    assert plain("\x1b[31m\r\u202e") == r"\x1b[31m\r\u202e"


def test_a_narrow_interval_is_not_rounded_to_a_point():
    narrow = Estimate(value=0.9992, low=0.9981, high=0.9999)
    assert (value_of(narrow), interval_of(narrow)) == ("0.999", "0.998 to 1.000")
    assert value_of(Estimate(value=-0.001)) == "0.00"
