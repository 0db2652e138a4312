"""The plot of size against speed."""

from statistics import median

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, StrMethodFormatter

import filters

OURS, PEER = "#c2410c", "#475569"
# Labels go above their points, except those that would land on a neighbour.
LABELLED_BELOW = (filters.H5PROF_PORTABLE, filters.gzip(4), filters.blosc("LZ4", 5))


def draw_panel(axes, speeds, way):
    for pipeline, measured in speeds.items():
        rates = measured.rates[way]
        rate = median(rates)
        colour = OURS if pipeline.stages == filters.H5PROF.stages else PEER
        axes.errorbar(rate, measured.ratio, xerr=[[rate - min(rates)], [max(rates) - rate]],
                      fmt="o", color=colour, markerfacecolor="white" if pipeline.portable else None)
        axes.annotate(pipeline.name, (rate, measured.ratio), color=colour, ha="center", size=8.5,
                      xytext=(0, -13 if pipeline in LABELLED_BELOW else 7),
                      textcoords="offset points")
    axes.set(xscale="log", xlabel=f"H5D{way} on one core, MB/s")
    axes.margins(x=0.14, y=0.1)
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.grid(color="#e2e8f0")
    axes.spines[["top", "right"]].set_visible(False)


def size_against_speed(speeds, path):
    figure = Figure(figsize=(10, 4.6), layout="constrained")
    figure.suptitle("Task tables of the long recorded jobs: up and to the right is better")
    panels = figure.subplots(1, 2, sharey=True)
    for axes, way in zip(panels, ("write", "read")):
        draw_panel(axes, speeds, way)
    panels[0].set(ylabel="Compression ratio, raw / stored", ylim=(0, None))
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "h5prof"}):
        figure.savefig(path, metadata={"Date": None})
