// Quantities over time: a line for the mean, in a band from the lowest value to the highest.
//
// A line has a job, a label, a colour, `gaps`, and a low, mean and high value for its `columns`.
// It may have its exact `peak` with its time, its `totals` over the whole job, and what was `held`.

const NARROWEST_POINT = 3;
const HEADROOM = 12;
// If the job held more than this many times what it used, a scale that showed both would flatten
// the line. What it held then stays off the scale.
const FURTHEST_REQUEST = 10;
const marksPeaks = !isComparison;

// The mean and the peak of what is in view, which do not depend on the window's width.
function totalsInView({ job, columns, mean, high, peak, totals }) {
  if (totals && isInView(0) && isInView(job.duration)) return totals;
  const runs = cutIntoRuns(columns, view, job.duration, Infinity);
  const inView = (values) => runs.map(({ start }) => values[start]);
  const secondsInView = ({ from, to }) => Math.min(to, view.to) - Math.max(from, view.from);
  return {
    mean: average(inView(mean), (index) => secondsInView(runs[index])),
    peak: peak && isInView(peak.time) ? peak.value : highest(inView(high)),
  };
}

// Reduces a line to as many points as fit the screen.
function condense(line) {
  const runs = cutIntoRuns(line.columns, view, line.job.duration, plotWidth() / NARROWEST_POINT);
  return {
    line,
    runs,
    highs: overRuns(line.high, runs, highest),
    lows: overRuns(line.low, runs, lowest),
    means: overRuns(line.mean, runs, average),
    totals: totalsInView(line),
  };
}

// Each value holds for a whole run of columns, so it is plotted at both of the run's ends. uPlot
// wants a single list of times for all curves.
function plotData(curves, size) {
  const runEdges = curves.flatMap(({ runs }) => runs.flatMap(({ from, to }) => [from, to]));
  const edges = [...new Set([view.from, view.to, ...runEdges])].sort((a, b) => a - b);
  const pieces = edges.slice(1).map((to, index) => [edges[index], to]);
  const series = curves.flatMap(({ runs, highs, lows, means }) => {
    const indices = pieces.map(([from, to]) => runAt(runs, (from + to) / 2));
    const atBothEnds = (value) => Array(2).fill(Number.isFinite(value) ? value / size : null);
    return [highs, lows, means].map((values) => indices.flatMap((run) => atBothEnds(values[run])));
  });
  return [pieces.flat(), ...series];
}

function describeCurve({ line, runs, highs, means, totals }, unit) {
  const run = runAt(runs, cursor.time);
  const isAtRest = cursor.time === null;
  const value = withUnit(isAtRest ? totals.mean : means[run], unit);
  const peak = withUnit(isAtRest ? totals.peak : highs[run], unit);
  return entry(
    symbol("line", line.colour),
    `${line.label} ${isAtRest ? "mean " : ""}`,
    strong(value),
    peak === value ? "" : `, peak ${peak}`,
  );
}

function describeRequest({ job, held, label }, unit, top) {
  return entry(
    symbol("dashes", requestColour(job)),
    isComparison ? `${label} held ` : "Held: ",
    `${held.isLowerBound ? "at least " : ""}${withUnit(held.value, unit)}`,
    held.value > top ? ", above the scale" : "",
  );
}

function describePeak(line, unit, showPeak) {
  const { job, peak, label, colour } = line;
  return entry(
    symbol("peak", colour),
    link(`Peak${label && ` ${label}`} ${withUnit(peak.value, unit)}`, () => showPeak(line)),
    ` at ${clockText(job, peak.time)}, `,
    peak.time > 0 ? `${timeText(peak.time)} after the start` : "the start",
    peak.place ? `. ${peak.place}` : "",
  );
}

// If several jobs held the same amount, their dashes alternate along the line, so that all show.
function requestDashes(job, value, requests) {
  const equals = requests.filter(({ held }) => held.value === value).map((line) => line.job);
  const turn = equals.indexOf(job);
  return [0, 12 * turn, 8, 12 * (equals.length - turn) - 8];
}

function lineStyles(lines) {
  // Of two lines, the one drawn underneath is wider, so that it still shows where they are equal.
  const widthOf = (index) => (lines.length === 2 ? [2.25, 1.25][index] : 1.5);
  const tint = (line, opacity) => () => colour(line.colour) + opacity;
  return {
    series: lines.flatMap((line, index) =>
      [
        { stroke: tint(line, isComparison ? "30" : "66"), width: 1 },
        { stroke: "transparent" },
        { stroke: tint(line, ""), width: widthOf(index) },
      ].map((style) => ({ ...style, points: { show: false } })),
    ),
    bands: lines.map((line, index) => ({
      series: [3 * index + 1, 3 * index + 2],
      fill: tint(line, isComparison ? "14" : "28"),
    })),
  };
}

function addLines({ id, title, subtitle, unit, lines, height = 112, hugsValues }, parent) {
  const gaps = lines.flatMap((line) => joinGaps(line.gaps).map((gap) => ({ ...gap, line })));
  const requests = lines.filter(({ held }) => held?.value > 0);
  const isFlat = !lines.some(({ high }) => highest(high) > 0) && requests.length === 0;
  const usualTops = lines.map(({ high }) => highest(withoutSpike(high)));
  let curves, multiple, range;
  let showsAll = false;
  let isCut = false;

  function fitRange() {
    const peaks = curves.map(({ highs }) => highest(highs));
    const used = highest(showsAll ? peaks : peaks.map((peak, i) => Math.min(peak, usualTops[i])));
    const held = requests.map((line) => line.held.value);
    const isNear = (value) => showsAll || !(used > 0) || value <= FURTHEST_REQUEST * used;
    const top = highest([used, ...held.filter(isNear)]) || unit(0).size;
    // In a job's last seconds, the sum falls only because one node after another has ended.
    const least = lowest(curves.flatMap(({ lows, means }) => [...lows.slice(0, -1), ...means]));
    const bottom = hugsValues && least > top / 2 && least < top ? least - (top - least) / 10 : 0;
    range = { bottom, top: top + (top - bottom) / 20 };
    isCut = highest([...peaks, ...held]) > top;
    multiple = unit(top);
  }

  function prepare() {
    curves = lines.map(condense);
    fitRange();
    return { height: isFlat ? 40 : height, data: plotData(curves, multiple.size) };
  }

  function draw(plot) {
    const { left, top, width, height: depth } = plot.bbox;
    const yOf = (value) => Math.round(plot.valToPos(value / multiple.size, "y", true));
    if (!isComparison) drawEvents(plot, lines[0].job);
    else for (const { job } of lines) drawTimeLimit(plot, job);
    for (const gap of gaps)
      drawHatching(plot, gap, top, depth, isComparison ? gap.line.colour : "soft");
    for (const { job, held } of requests.filter((line) => line.held.value <= range.top)) {
      const ends = [left, yOf(held.value), left + width, yOf(held.value)];
      drawLine(plot, ends, requestColour(job), requestDashes(job, held.value, requests), 1.25);
    }
    for (const { line, runs, highs } of curves) {
      const offScale = runs[highs.findIndex((value) => value > range.top)];
      if (offScale)
        drawPointer(plot, xOf(plot, (offScale.from + offScale.to) / 2), pixels(1), "alarm", 180);
      else if (marksPeaks && line.peak && isInView(line.peak.time))
        drawPointer(
          plot,
          xOf(plot, line.peak.time),
          yOf(line.peak.value) - pixels(2),
          line.colour,
          0,
        );
    }
  }

  function read() {
    const run = curves[0].runs[runAt(curves[0].runs, cursor.time)];
    const entries = curves.map((curve) => describeCurve(curve, unit));
    return run && !isComparison
      ? [element("span", "entry hint", spanText(run)), ...entries]
      : entries;
  }

  function showPeak({ peak, columns }) {
    zoomTo(peak.time - 20 * columns.width, peak.time + 20 * columns.width);
    panel.plot.over.focus();
    moveCursor({ time: peak.time, panel });
  }

  const scaleButton = button("Whole scale", () => {
    showsAll = !showsAll;
    panel.refresh();
    scaleButton.focus();
  });

  function key() {
    scaleButton.ariaPressed = showsAll;
    const spike = highest(curves.map(({ highs }) => highest(highs)));
    return [
      ...requests.map((line) => describeRequest(line, unit, range.top)),
      ...lines
        .filter(({ peak }) => marksPeaks && peak)
        .map((line) => describePeak(line, unit, showPeak)),
      spike > range.top &&
        entry(symbol("spike", "alarm"), `${withUnit(spike, unit)}, above the scale`),
      gaps.length > 0 && entry(symbol("hatching", "soft"), "some samples are missing"),
      range.bottom > 0 && entry("The scale does not start at 0"),
      (isCut || showsAll) && scaleButton,
    ].filter(Boolean);
  }

  const options = {
    ...lineStyles(lines),
    headroom: HEADROOM,
    scale: { range: () => [range.bottom / multiple.size, range.top / multiple.size] },
    axis: {
      space: 24,
      grid: { stroke: () => colour("grid"), width: 1 },
      values: (_, ticks) => ticks.map((tick) => tickText(tick, multiple.name)),
    },
  };
  const panel = addPanel({ id, title, subtitle, options, prepare, draw, read, key }, parent);
  return panel;
}
