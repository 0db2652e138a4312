"""The plot of size against speed."""

from itertools import cycle
from statistics import median

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

import filters

OURS = "#c2410c"
PEER_STYLES = (("x", "#64748b"), ("s", "#0f766e"), ("^", "#1d4ed8"), ("v", "#7e22ce"),
               ("D", "#15803d"), ("P", "#a16207"), ("*", "#0f172a"))


def draw_panel(axes, speeds, way):
    peer_styles = cycle(PEER_STYLES)
    for pipeline, measured in speeds.items():
        rates = measured.rates[way]
        rate = median(rates)
        is_fast = pipeline == filters.H5PROF_FAST
        is_ours = is_fast or pipeline.stages == filters.H5PROF.stages
        marker, colour = (">" if is_fast else "o", OURS) if is_ours else next(peer_styles)
        axes.errorbar(rate, measured.ratio, xerr=[[rate - min(rates)], [max(rates) - rate]],
                      fmt=marker, color=colour, markersize=8, elinewidth=1, label=pipeline.name,
                      markerfacecolor="white" if pipeline.portable else colour)
    axes.set(xscale="log", xlabel=f"H5D{way} on one core, MB/s")
    axes.margins(x=0.08, y=0.1)
    low, high = axes.get_xlim()
    axes.xaxis.set_major_locator(LogLocator(subs=(1,) if high > 100 * low else (1, 2, 5)))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.grid(color="#e2e8f0")
    axes.spines[["top", "right"]].set_visible(False)


def size_against_speed(data_sets, path):
    """A row of panels for each of {title: speeds}."""
    figure = Figure(figsize=(10, 0.6 + 3.4 * len(data_sets)), layout="constrained")
    figure.suptitle("Up and to the right is better")
    rows = figure.subplots(len(data_sets), 2, sharey="row", squeeze=False)
    for panels, (title, speeds) in zip(rows, data_sets.items()):
        for axes, way in zip(panels, ("write", "read")):
            draw_panel(axes, speeds, way)
        panels[0].set_title(title, loc="left")
        panels[0].set(ylabel="Compression ratio, raw / stored", ylim=(0, None))
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "h5prof"}):
        figure.savefig(path, metadata={"Date": None})
