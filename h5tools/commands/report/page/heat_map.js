// Tasks by time. Where tasks outnumber the pixels, a band shows the highest of its tasks.

const HEAT_COLOURS = ["#fdf6dc", "#fbd98b", "#f5a150", "#df5c36", "#a81e3a", "#4f0c3f"];
const HEAT_LAYERS = [
  { name: "cpu", label: "CPU", unit: units.percent, combine: average, what: "of one CPU" },
  {
    name: "cpuPeak",
    label: "CPU peaks",
    unit: units.percent,
    combine: highest,
    what: "of one CPU",
  },
  { name: "memory", label: "Memory", unit: units.bytes, combine: highest, what: "resident" },
  { name: "io", label: "I/O", unit: units.rate, combine: average, what: "read and written" },
];
const TALLEST_MAP = 400;
const THINNEST_BAND = 4;
const NARROWEST_CELL = 7;

const heatPalette = Array.from({ length: 101 }, (_, percent) => {
  const position = (percent / 100) * (HEAT_COLOURS.length - 1);
  const below = Math.min(Math.floor(position), HEAT_COLOURS.length - 2);
  const channel = (colour, i) => parseInt(HEAT_COLOURS[colour].substr(1 + 2 * i, 2), 16);
  const mix = (i) =>
    channel(below, i) + (channel(below + 1, i) - channel(below, i)) * (position - below);
  return `rgb(${[0, 1, 2].map((i) => Math.round(mix(i)))})`;
});

// Each line's short label and long name, and whether a finding names one of its tasks.
function describeLines(map) {
  const onlySteps = new Map();
  for (const { lane, name } of steps) onlySteps.set(lane, onlySteps.has(lane) ? null : name);
  const onlyStep = (lane) => onlySteps.get(lane);
  const isShell = (lane) => /\D/.test(onlyStep(lane) ?? "");
  const hasOneLane = map.lines.every(([lane]) => lane === map.lines[0][0] || isShell(lane));
  const named = job.flags.flatMap(({ step, tasks }) => {
    const lane = steps.find(({ name }) => name === step)?.lane;
    return tasks.length ? [{ lane, tasks }] : [];
  });
  return map.lines.map(([lane, task, lastLane, lastTask, node]) => {
    const step = hasOneLane ? null : onlyStep(lane);
    const isOne = lane === lastLane && task === lastTask;
    const tasks = isOne ? `task ${task}` : `tasks ${task} to ${lastTask}`;
    const name = isShell(lane)
      ? `the ${onlyStep(lane)} step`
      : step
        ? `${tasks} of step ${step}`
        : tasks;
    return {
      label: isShell(lane) ? onlyStep(lane) : step ? `${step}.${task}` : `${task}`,
      name: node ? `${name} on ${node}` : name,
      isOne,
      isShell: isShell(lane),
      // In a lane of several steps, the step depends on the time.
      laneToAsk: hasOneLane || onlyStep(lane) || !isOne ? null : lane,
      isNamed: named.some(
        (flag) =>
          flag.lane === lane &&
          flag.tasks.some((id) => id >= task && (id <= lastTask || lastLane > lane)),
      ),
    };
  });
}

function addHeatMap(map) {
  const lines = describeLines(map);
  const mostBands = TALLEST_MAP / THINNEST_BAND;
  let layer, values;
  let runs = [],
    cells = [],
    top = 1,
    summary = "";
  let linesPerBand = Math.ceil(lines.length / mostBands);
  let isPointedAt = false;

  const bandCount = () => Math.ceil(lines.length / linesPerBand);
  const bandHeight = () =>
    Math.max(THINNEST_BAND, Math.min(18, Math.floor(TALLEST_MAP / bandCount())));
  const inBand = (items, band) => items.slice(band * linesPerBand, (band + 1) * linesPerBand);
  const scaleTop = element("span", "");
  const ramp = element("i", "ramp");
  ramp.style.background = `linear-gradient(to right, ${HEAT_COLOURS})`;

  function summarize() {
    const means = cells.map((line) => averageOfRuns(line, runs));
    const ofTasks = means.filter((_, line) => !lines[line].isShell);
    const most = highest(ofTasks);
    if (known(ofTasks).length < 2 || lines.some(({ isOne }) => !isOne)) return "";
    return (
      `Highest on average: ${lines[means.indexOf(most)].name}, ${withUnit(most, layer.unit)} ` +
      `(median ${withUnit(quantile(ofTasks, 0.5), layer.unit)})`
    );
  }

  function refresh(plot) {
    runs = visibleRuns(map.width, map.columns, (plot.width - AXIS_WIDTH) / NARROWEST_CELL);
    cells = values.map((line) =>
      runs.map(({ start, stop }) => layer.combine(line.subarray(start, stop))),
    );
    // A scale that ended at a burst on start-up would leave all else one colour.
    const share = layer.combine === average ? 0.95 : 1;
    top =
      highest(cells.map((line) => quantile(line, share))) ||
      highest(cells.map(highest)) ||
      layer.unit(0).size;
    const isCut = cells.some((line) => highest(line) > top);
    scaleTop.textContent = `${withUnit(top, layer.unit)}${isCut ? " or more" : ""} ${layer.what}`;
    summary = summarize();
    plot.setSize({ width: plot.width, height: bandCount() * bandHeight() + 34 });
    plot.setData(plot.data);
  }

  function drawBands(plot) {
    const { ctx, bbox } = plot;
    const edge = (time) =>
      Math.round(plot.valToPos(Math.max(view.from, Math.min(view.to, time)), "x", true));
    const level = (band) => Math.round(bbox.top + (band * bbox.height) / bandCount());
    const gap = bandHeight() >= 10 ? Math.round(uPlot.pxRatio) : 0;
    ctx.save();
    for (let band = 0; band < bandCount(); band++) {
      const members = inBand(cells, band);
      const y = level(band),
        height = level(band + 1) - y - gap;
      runs.forEach(({ from, to }, run) => {
        const value = highest(members.map((line) => line[run]));
        if (value === null) return;
        ctx.fillStyle = heatPalette[Math.round(100 * Math.min(1, value / top))];
        ctx.fillRect(edge(from), y, edge(to) - edge(from), height);
      });
      if (!inBand(lines, band).some(({ isNamed }) => isNamed)) continue;
      const x = bbox.left + bbox.width + 3 * uPlot.pxRatio,
        size = 5 * uPlot.pxRatio;
      ctx.fillStyle = ALARM;
      ctx.fill(new Path2D(`M${x} ${y + height / 2} l${1.8 * size} ${-size} v${2 * size} z`));
    }
    ctx.restore();
  }

  function read(plot) {
    const run = runAtCursor(plot, runs);
    if (run < 0 || !isPointedAt) return [element("span", "hint", summary)];
    const band = Math.max(
      0,
      Math.min(bandCount() - 1, Math.floor(plot.posToVal(plot.cursor.top, "y"))),
    );
    const members = inBand(cells, band).map((line) => line[run]);
    const value = highest(members);
    const { name, laneToAsk } = inBand(lines, band)[members.indexOf(value)];
    const step = stepsAt(cursorTime(plot)).find(({ lane }) => lane === laneToAsk);
    return [
      step ? `step ${step.name}, ` : "",
      `${name}, ${spanText(runs[run])}: `,
      element("b", "", value === null ? "no sample" : withUnit(value, layer.unit)),
    ];
  }

  function choose(choice) {
    layer = choice;
    values = decodeLayer(map, layer.name);
    buttons.forEach((button, i) => button.setAttribute("aria-pressed", HEAT_LAYERS[i] === layer));
  }

  const buttons = HEAT_LAYERS.map((choice) => {
    const button = element("button", "", choice.label);
    button.addEventListener("click", () => {
      choose(choice);
      panel.refresh();
    });
    return button;
  });
  choose(HEAT_LAYERS[0]);

  function labelledBands() {
    const stride = [1, 2, 5, 10].find((count) => count * bandHeight() >= (count > 1 ? 24 : 13));
    return Array.from({ length: Math.ceil(bandCount() / stride) }, (_, i) => i * stride + 0.5);
  }

  const panel = addPanel({
    id: "heat-map",
    title: "Tasks",
    subtitle: "",
    height: 100,
    controls: [element("span", "choices", ...buttons)],
    options: {
      scales: { y: { dir: -1, range: () => [0, bandCount()] } },
      axes: [
        timeAxis,
        {
          ...axisStyle,
          size: AXIS_WIDTH - 20,
          label: "Task",
          labelSize: 20,
          labelFont: axisStyle.font,
          grid: { show: false },
          splits: labelledBands,
          values: (_, bands) => bands.map((band) => inBand(lines, Math.floor(band))[0].label),
        },
      ],
      hooks: { draw: [drawBands, drawMarks] },
    },
    refresh,
    read,
  });
  panel.plot.over.addEventListener("pointerenter", () => {
    isPointedAt = true;
  });
  panel.plot.over.addEventListener("pointerleave", () => {
    isPointedAt = false;
  });

  const key = element("div", "key", element("span", "", "0", ramp, scaleTop));
  if (lines.some(({ isNamed }) => isNamed))
    key.append(element("span", "", element("i", "pointer"), "named in a finding"));
  if (linesPerBand > 1) {
    const box = Object.assign(element("input", ""), { type: "checkbox" });
    box.addEventListener("change", () => {
      linesPerBand = box.checked ? 1 : Math.ceil(lines.length / mostBands);
      panel.refresh();
    });
    key.append(
      element(
        "label",
        "",
        box,
        `Show all ${lines.length} rows, not the highest of each ${linesPerBand}`,
      ),
    );
  }
  panel.section.append(key);
}
