"""The code of the Python manual runs as it stands. Only the wheel has DuckDB and Dask."""

import csv
import re
from pathlib import Path

import pytest

import support
from python_support import IS_WHEEL, python

for module in ("pandas", "matplotlib", "netCDF4"):
    pytest.importorskip(module)


def test_the_examples():
    page = (support.SOURCE / "docs/reference/python.md").read_text()
    one_job, many_jobs, the_filter = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    support.copy_recorded("examples/profiles", 2)
    drawn = "print('peaks', [round(line.get_ydata().max()) for line in plt.gca().lines])"
    printed = python(one_job, drawn, many_jobs if IS_WHEEL else "", the_filter)
    assert support.h5prof("summary", "-j", 2, "-p", "examples/profiles").stdout.strip() in printed
    item = support.h5prof(*"item -j 2.0 -p examples/profiles -s Tasks -d RSS".split()).stdout
    rows = list(csv.DictReader(item.splitlines()))
    peaks = [
        round(max(float(row[node] or 0) for row in rows) / 1024) for node in ("node1", "node2")
    ]
    assert f"peaks {peaks}" in printed
    assert Path("memory.png").read_bytes().startswith(b"\x89PNG")
    assert Path("tasks/User=root/part-00000-0.parquet").exists() == IS_WHEEL
    exact = support.read_tables("rss.h5")["exact"]
    assert exact.max() > 0 and (support.read_tables("rss.nc")["rss"] == exact).all()
