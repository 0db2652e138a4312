// What all charts share: a heading with a read-out, the time axis, the cursor and the zoom.

const INK = "#1c2430";
const SOFT_INK = "#5b6675";
const GRID = "#e6e9ee";
const ALARM = "#c2261f";
const FONT = "system-ui, sans-serif";
const AXIS_WIDTH = 84;
const RIGHT_MARGIN = 24;
const SHORTEST_VIEW = 4;

const panels = [];

function zoomTo(from, to) {
  view.from = Math.max(0, Math.min(from, job.duration - SHORTEST_VIEW));
  view.to = Math.min(job.duration, Math.max(to, view.from + SHORTEST_VIEW));
  document.body.classList.toggle("zoomed", view.to - view.from < job.duration);
  for (const panel of panels) panel.refresh();
}

const zoomOut = () => zoomTo(0, job.duration);

function zoomToSelection(plot) {
  const { left, width } = plot.select;
  plot.setSelect({ width: 0, height: 0 }, false);
  if (width > 2) zoomTo(plot.posToVal(left, "x"), plot.posToVal(left + width, "x"));
}

const axisStyle = {
  stroke: SOFT_INK,
  font: `12px ${FONT}`,
  ticks: { stroke: GRID, size: 4 },
  gap: 3,
};

const timeAxis = {
  ...axisStyle,
  size: 26,
  space: 80,
  grid: { show: false },
  incrs: timeTicks,
  values: (_, ticks) => ticks.map(timeText),
};

// The second under the cursor, or null.
function cursorTime(plot) {
  return plot.cursor.left >= 0 ? plot.posToVal(plot.cursor.left, "x") : null;
}

function runAtCursor(plot, runs) {
  const time = cursorTime(plot);
  return time === null ? -1 : runs.findIndex(({ to }) => time <= to);
}

function drawMark(plot, time, colour, dashes) {
  const { ctx, bbox } = plot;
  if (time <= view.from || time >= view.to) return;
  const x = Math.round(plot.valToPos(time, "x", true)) + 0.5;
  ctx.save();
  ctx.strokeStyle = colour;
  ctx.lineWidth = uPlot.pxRatio;
  ctx.setLineDash(dashes.map((length) => length * uPlot.pxRatio));
  ctx.beginPath();
  ctx.moveTo(x, bbox.top);
  ctx.lineTo(x, bbox.top + bbox.height);
  ctx.stroke();
  ctx.restore();
}

function drawText(plot, text, x, y, colour, align) {
  const { ctx } = plot;
  ctx.save();
  ctx.font = `${12 * uPlot.pxRatio}px ${FONT}`;
  ctx.fillStyle = colour;
  ctx.textAlign = align;
  ctx.textBaseline = "middle";
  ctx.fillText(text, x, y);
  ctx.restore();
}

// Where steps start and end, unless so many are in view that the lines would hide the data.
function drawMarks(plot) {
  const edges = new Set(steps.flatMap(({ start, end }) => [start, end]));
  const margin = (view.to - view.from) / 200;
  const visible = [...edges].filter((time) => time > view.from + margin && time < view.to - margin);
  if (visible.length <= plot.width / 20)
    for (const time of visible) drawMark(plot, time, "#7d8796", [3, 4]);
  if (stalledAt !== undefined) drawMark(plot, stalledAt, ALARM, []);
}

function labelStall(plot) {
  if (!(stalledAt > view.from && stalledAt < view.to)) return;
  const x = plot.valToPos(stalledAt, "x", true) + 6 * uPlot.pxRatio;
  drawText(plot, "work stopped", x, plot.bbox.top + 8 * uPlot.pxRatio, ALARM, "left");
}

// `refresh(plot)` follows each zoom or resize, and `read(plot)` gives the read-out's contents.
function addPanel({ id, title, subtitle, height, options, refresh, read, controls = [] }) {
  const readout = element("div", "readout");
  const heading = element(
    "div",
    "heading",
    element("h2", "", title),
    element("span", "subtitle", subtitle),
    ...controls,
    readout,
  );
  const section = element("section", "panel", heading);
  section.id = id;
  document.getElementById("charts").append(section);

  const showValues = (plot) => readout.replaceChildren(...read(plot));
  const plot = new uPlot(
    {
      width: section.clientWidth,
      height,
      padding: [8, RIGHT_MARGIN, 0, 0],
      legend: { show: false },
      series: [{}, {}],
      ...options,
      scales: { x: { time: false, range: () => [view.from, view.to] }, ...options.scales },
      cursor: {
        y: false,
        points: { show: false },
        drag: { setScale: false },
        sync: {
          key: "time",
          filters: { pub: (type) => ["mousemove", "mouseleave"].includes(type) },
        },
      },
      hooks: { setSelect: [zoomToSelection], setCursor: [showValues], ...options.hooks },
    },
    [[0, job.duration], ...(options.series ?? [0, 0]).slice(1).map(() => [null, null])],
    section,
  );
  plot.over.addEventListener("dblclick", zoomOut);

  const panel = {
    id,
    plot,
    section,
    refresh() {
      plot.batch(() => {
        plot.setSize({ width: section.clientWidth, height: plot.height });
        refresh(plot);
      });
      showValues(plot);
    },
  };
  panels.push(panel);
  return panel;
}
