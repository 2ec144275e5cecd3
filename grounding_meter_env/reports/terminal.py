"""A summary or a comparison, in a screen or two."""

from collections.abc import Iterator, Sequence

from rich.console import Console, Group, RenderableType
from rich.text import Text

from grounding_meter_env.protocols.figures import MAIN, Curve, Dots, Lines, Plot
from grounding_meter_env.reports import content
from grounding_meter_env.reports.console import (
    bars,
    figure_cells,
    grid,
    listed,
    show,
    text,
    titled,
)
from grounding_meter_env.reports.content import FigureRow
from grounding_meter_env.reports.text import label
from grounding_meter_env.stats.estimators import Estimate
from grounding_meter_env.summaries.comparison import Comparison
from grounding_meter_env.summaries.differences import Difference
from grounding_meter_env.summaries.numbers import cell, p_value, value_of
from grounding_meter_env.summaries.summary import Summary

MOST_PARTS, MOST_PAIRS = 12, 3
VERDICT_STYLES = {"better": "bold blue", "worse": "bold red", "within noise": "dim"}


def print_summary(summary: Summary, console: Console | None = None) -> None:
    show(_summary_blocks(summary), console)


def print_comparison(comparison: Comparison, console: Console | None = None) -> None:
    show(_comparison_blocks(comparison), console)


def _summary_blocks(summary: Summary) -> Iterator[RenderableType]:
    yield _banner(summary.model, content.scope(summary))
    if summary.warnings:
        yield listed(summary.warnings, "!", "yellow" if summary.valid else "red")
    yield _findings(summary.findings)
    for plot in summary.analysis.plots[:1]:
        yield from _plot(plot, summary)
    sections = content.sections(summary)
    if main := sections.pop(MAIN, None):
        yield titled(MAIN, _figure_table(main), "with 95% intervals")
    yield from _headline_by_part(summary)
    plotted = _plotted(summary.analysis.plots)
    for heading, rows in sections.items():
        left = [r for r in rows if r.figure.name not in plotted and value_of(r.estimate) != "n/a"]
        if left:
            yield titled(heading, _in_brief(left))
    if content.was_run(summary):
        yield text(content.cost(summary), "dim")


def _comparison_blocks(comparison: Comparison) -> Iterator[RenderableType]:
    yield _banner(f"{len(comparison.runs)} runs compared", content.comparison_scope(comparison))
    if comparison.warnings:
        yield listed(comparison.warnings, "!", "yellow")
    yield _findings(comparison.findings)
    headline = comparison.figures[0]
    ranks = {rank.model: rank for rank in comparison.ranks if rank.metric == headline.name}
    if ranks:
        rows = {name: comparison.runs[name].metrics[headline.name] for name in ranks}
        places = [f"rank {rank}" for rank in ranks.values()]
        yield titled(headline.name, bars(rows, notes=places), headline.meaning)
    pairs = content.by_pair(comparison)
    for (a, b), differences in list(pairs.items())[: max(MOST_PAIRS, len(comparison.runs) - 1)]:
        yield titled(f"{label(b)} minus {label(a)}", _difference_table(differences))
    if len(pairs) > MOST_PAIRS:
        yield text("The other pairs are in --json and --html.", "dim")
    if gaps := content.not_compared(comparison):
        yield listed(gaps, "-", "dim")
    if comparison.differences:
        yield text(content.key_to_differences(comparison), "dim")


def _difference_table(differences: Sequence[Difference]) -> RenderableType:
    rows: Iterator[list[RenderableType]] = (
        [
            d.figure.name,
            *figure_cells(d.estimate, signed=True),
            p_value(d.p_adjusted),
            cell(d.detectable, 3),
            text(d.verdict, VERDICT_STYLES.get(d.verdict, "bold")),
        ]
        for d in differences
    )
    return grid("lrlrrw", rows, ["", "", "95% interval", "p", "detectable", ""])


def _banner(title: str, scope: Sequence[str]) -> Text:
    return Text.assemble(text(label(title, 200), "bold"), "  ", text(" · ".join(scope), "dim"))


def _findings(sentences: Sequence[str]) -> RenderableType:
    return Group(*(text(first, "bold") for first in sentences[:1]), listed(sentences[1:], "-"))


def _figure_table(rows: Sequence[FigureRow]) -> RenderableType:
    return grid("lrlw", ([r.figure.name, *figure_cells(r.estimate), r.note] for r in rows))


def _in_brief(rows: Sequence[FigureRow]) -> RenderableType:
    return grid("lrl", ([row.figure.name, *figure_cells(row.estimate)] for row in rows))


def _headline_by_part(summary: Summary) -> Iterator[RenderableType]:
    headline = summary.analysis.figures[0].name
    for name, parts in list(summary.by.items())[:1]:
        rows = {
            f"{part} ({metrics[headline].n})": metrics[headline]
            for part, metrics in parts.items()
            if headline in metrics
        }
        if 1 < len(rows) <= MOST_PARTS and content.has_values(rows.values()):
            yield titled(f"{headline} by {name}", bars(rows), "(items)")


def _plot(plot: Plot, summary: Summary) -> Iterator[RenderableType]:
    """As bars, a group for each line. A scatter needs the page."""
    if isinstance(plot, Dots):
        rows = {row: summary.metrics[name] for row, name in plot.rows.items()}
        if content.has_values(rows.values()):
            yield titled(plot.title, bars(rows), plot.x_label)
    elif isinstance(plot, Curve | Lines) and (lines := _lines(plot, summary)):
        everything = [estimate for line in lines.values() for estimate in line.values()]
        drawn = {
            name: bars({f"{x:.3g}": estimate for x, estimate in line.items()}, everything)
            for name, line in lines.items()
        }
        body = drawn.values() if len(drawn) == 1 else (titled(*line) for line in drawn.items())
        yield titled(
            plot.title, Group(text(f"Down: {plot.x_label}. Across: {plot.y_label}.", "dim"), *body)
        )


def _lines(plot: Curve | Lines, summary: Summary) -> dict[str, content.CurvePoints]:
    if isinstance(plot, Lines):
        return {
            name: {x: Estimate(value=y) for x, y in points}
            for name, points in plot.series.items()
            if points
        }
    return content.curve_lines(plot, summary)


def _plotted(plots: Sequence[Plot]) -> set[str]:
    """Figures that need no line of their own: the first plot's rows, and points on any curve."""
    lines = [line for plot in plots if isinstance(plot, Curve) for line in plot.series.values()]
    rows = {name for plot in plots[:1] if isinstance(plot, Dots) for name in plot.rows.values()}
    return rows | {name for line in lines for name in line.values()}
