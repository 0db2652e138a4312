"""Figures as text, Markdown tables, and the parts of the page that a run rewrites."""

import re
from statistics import median

from recorded import SOURCE

PAGE = SOURCE / "docs/reference/benchmarks.md"
PLOT = PAGE.with_suffix(".svg")


def figure(value):
    """Three significant digits, or all those before the point."""
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"


def with_spread(samples):
    """The median, and half the range as a share of it."""
    middle = median(samples)
    if len(samples) == 1:
        return figure(middle)
    return f"{figure(middle)} ±{(max(samples) - min(samples)) / 2 / middle:.0%}"


def table(header, rows, text_columns=1):
    """Pads the cells, so that the table also reads well on a terminal."""
    widths = [max(3, *map(len, column)) for column in zip(header, *rows, strict=True)]
    rule = ["-" * width if index < text_columns else "-" * (width - 1) + ":"
            for index, width in enumerate(widths)]

    def line(cells):
        return "| " + " | ".join(cell.ljust(width) if index < text_columns else cell.rjust(width)
                                 for index, (cell, width) in enumerate(zip(cells, widths))) + " |"

    return "\n".join(map(line, [header, rule, *rows]))


def replace_part(name, text):
    start, end = f"<!-- bench/run {name} -->", f"<!-- end of {name} -->"
    page, count = re.subn(f"{start}.*?{end}", lambda _: f"{start}\n\n{text}\n\n{end}",
                          PAGE.read_text(), flags=re.DOTALL)
    if count != 1:
        raise SystemExit(f"bench/run: {PAGE} must hold {start} and {end} once")
    PAGE.write_text(page)
