// Quantities over time: a line for the mean, in a band from the lowest value to the highest.

const BLUE = "#1f66b5";
const ORANGE = "#d9690f";
const NARROWEST_POINT = 3;

const CHARTS = [
  {
    id: "cpu",
    title: "CPU",
    subtitle: "in use by all tasks",
    unit: units.cpus,
    series: [["cpu", "", BLUE]],
  },
  {
    id: "memory",
    title: "Memory",
    subtitle: "resident in all tasks",
    unit: units.bytes,
    series: [["memory", "", "#7545b0"]],
  },
  {
    id: "io",
    title: "I/O",
    subtitle: "by all tasks",
    unit: units.rate,
    series: [
      ["read", "read", BLUE],
      ["write", "written", ORANGE],
    ],
  },
  {
    id: "filesystem",
    title: "File system",
    subtitle: "of the whole nodes",
    unit: units.rate,
    series: [
      ["filesystemRead", "read", BLUE],
      ["filesystemWrite", "written", ORANGE],
    ],
  },
  {
    id: "network",
    title: "Network",
    subtitle: "of the whole nodes",
    unit: units.rate,
    series: [
      ["networkIn", "in", BLUE],
      ["networkOut", "out", ORANGE],
    ],
  },
  {
    id: "power",
    title: "Power",
    subtitle: "of the whole nodes",
    unit: units.watts,
    series: [["power", "", "#1d8560"]],
  },
];

// The highs, lows and means of the runs.
function condense({ low, mean, high }, runs) {
  const over = (values, combine) =>
    runs.map(({ start, stop }) => combine(values.slice(start, stop)));
  return [
    over(high.length ? high : mean, highest),
    over(low.length ? low : mean, lowest),
    over(mean, average),
  ];
}

function addLines({ id, title, subtitle, unit, series }) {
  const { width, mean } = job.series[series[0][0]];
  let runs = [],
    condensed = [],
    scale = unit(0);

  function refresh(plot) {
    runs = visibleRuns(width, mean.length, (plot.width - AXIS_WIDTH) / NARROWEST_POINT);
    condensed = series.map(([name]) => condense(job.series[name], runs));
    scale = unit(highest(condensed.map(([highs]) => highest(highs))));
    // A value holds for its whole run, so it stands at both ends.
    const atBothEnds = (values) =>
      values.flatMap((value) => Array(2).fill(value === null ? null : value / scale.size));
    plot.setData([runs.flatMap(({ from, to }) => [from, to]), ...condensed.flat().map(atBothEnds)]);
  }

  function read(plot) {
    const run = runAtCursor(plot, runs);
    const entries = condensed.map(([highs, , means], i) => {
      const [, label, colour] = series[i];
      const swatch = element("i", "swatch");
      swatch.style.background = colour;
      const value = withUnit(run < 0 ? averageOfRuns(means, runs) : means[run], unit);
      const peak = withUnit(run < 0 ? highest(highs) : highs[run], unit);
      return element(
        "span",
        "entry",
        swatch,
        `${label} ${run < 0 ? "mean " : ""}`,
        element("b", "", value),
        peak === value ? "" : `, peak ${peak}`,
      );
    });
    return run < 0 ? entries : [element("span", "hint", spanText(runs[run])), ...entries];
  }

  addPanel({
    id,
    title,
    subtitle,
    height: series.some(([name]) => highest(job.series[name].mean) > 0) ? 140 : 64,
    options: {
      scales: { y: { range: (_, low, high) => [0, high > 0 ? 1.05 * high : 1] } },
      axes: [
        timeAxis,
        {
          ...axisStyle,
          size: AXIS_WIDTH,
          space: 24,
          grid: { stroke: GRID, width: 1 },
          values: (_, ticks) =>
            ticks.map((tick) => quantityText(Number(tick.toPrecision(6)), scale.name)),
        },
      ],
      series: [
        {},
        ...series.flatMap(([, , colour], i) =>
          [
            { stroke: `${colour}66`, width: 1 },
            { stroke: "transparent" },
            // The lower line is the wider, so that it shows where the two are equal.
            { stroke: colour, width: series.length === 1 ? 1.5 : [2.25, 1.25][i] },
          ].map((style) => ({ ...style, points: { show: false } })),
        ),
      ],
      bands: series.map(([, , colour], i) => ({
        series: [3 * i + 1, 3 * i + 2],
        fill: `${colour}28`,
      })),
      hooks: { draw: id === "cpu" ? [drawMarks, labelStall] : [drawMarks] },
    },
    refresh,
    read,
  });
}
