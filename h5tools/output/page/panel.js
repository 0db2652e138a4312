// The frame of every chart: a heading with a read-out, a plot on the shared time axis, and a key.

const RIGHT_MARGIN = 20;
const TIME_AXIS_HEIGHT = 26;
const NARROWEST_AXIS = 84;

const chartArea = document.getElementById("charts");

// All plots have the same left edge, which leaves room for the longest label of any map.
let longestLabel = 0;
const axisWidth = () =>
  Math.ceil(clamp(longestLabel + 10, NARROWEST_AXIS, 0.3 * chartArea.clientWidth));
const plotWidth = () => chartArea.clientWidth - axisWidth() - RIGHT_MARGIN;

const axisStyle = {
  stroke: () => colour("soft"),
  font: `${FONT_SIZE}px ${FONT}`,
  ticks: { stroke: () => colour("grid"), size: 4 },
  grid: { show: false },
  gap: 3,
};

// A label that would reach past the edge is left out.
function timeLabel(time) {
  const room = ((view.to - time) / viewLength()) * plotWidth() + RIGHT_MARGIN;
  return textWidth(timeLine.text(time)) / 2 <= room ? timeLine.text(time) : null;
}

const timeAxis = {
  ...axisStyle,
  size: TIME_AXIS_HEIGHT,
  // Labels need more room when a long job is zoomed far in, as in "1d 3h 20m 5s".
  space: () => (view.to > 100 * viewLength() ? 110 : 76),
  incrs: () => timeLine.ticks,
  values: (_, ticks) => ticks.map(timeLabel),
};

// A small picture in a key or a read-out. chart.css draws each kind.
function symbol(kind, colourName) {
  const node = element("i", `symbol ${kind}`);
  node.style.color = `var(--${colourName})`;
  return node;
}

const entry = (...contents) => element("span", "entry", ...contents);
const strong = (text) => element("b", "", text);

function link(label, follow) {
  const node = Object.assign(element("a", "", label), { href: "#charts" });
  node.addEventListener("click", (event) => {
    event.preventDefault();
    follow();
  });
  return node;
}

// A `chart` has an id, a title, and optionally a subtitle, controls and options for uPlot. And:
//   prepare()  is called after each zoom or resize; returns the plot's height and any uPlot data
//   draw(plot) adds to the canvas
//   read()     returns the read-out's contents
//   key()      optional; returns the contents of the key under the plot
//   choose()   optional; handles a click, and returns a function that undoes it
//   keys       optional; maps further keys of the keyboard to their handlers
function addPanel(chart, parent = chartArea) {
  const { id, title, subtitle = "", controls = [], options = {} } = chart;
  const readout = element("div", "readout");
  const key = element("div", "key");
  const name = element("div", "name", element("h2", "", title), element("span", "hint", subtitle));
  const heading = element("div", "heading", name, ...controls, readout);
  const section = Object.assign(element("section", "panel", heading), { id });
  parent.append(section);

  const series = [{}, ...(options.series ?? [{}])];
  let plot;

  function createPlot(size, data) {
    const y = { ...axisStyle, size: axisWidth, ...options.axis };
    plot = new uPlot(
      {
        ...size,
        padding: [options.headroom ?? 2, RIGHT_MARGIN, 0, 0],
        legend: { show: false },
        cursor: { show: false },
        series,
        bands: options.bands,
        axes: [timeAxis, y],
        scales: { x: { time: false, range: () => [view.from, view.to] }, y: options.scale },
        hooks: { draw: [chart.draw] },
      },
      data,
      section,
    );
    Object.assign(plot.over, { role: "application", ariaLabel: `${title} ${subtitle}` });
    plot.over.append(element("div", "cursor"));
    section.append(key);
  }

  function showCursor() {
    const { style } = plot.over.querySelector(".cursor");
    style.display = cursor.time === null ? "none" : "block";
    style.left = `${(100 * (cursor.time - view.from)) / viewLength()}%`;
    // The read-out never shrinks while it is used, or the plot would jump under the pointer.
    if (cursor.time !== null) readout.style.minHeight = `${readout.offsetHeight}px`;
    readout.replaceChildren(...chart.read());
  }

  function refresh() {
    const blank = [[timeLine.start, timeLine.end], ...series.slice(1).map(() => [null, null])];
    const { height, data = blank } = chart.prepare();
    const size = { width: chartArea.clientWidth, height: height + TIME_AXIS_HEIGHT };
    if (!plot) createPlot(size, data);
    plot.batch(() => {
      plot.setSize(size);
      plot.setData(data);
    });
    key.replaceChildren(...(chart.key?.() ?? []));
    showCursor();
  }

  function remove() {
    panels.delete(panel);
    plot.destroy();
    section.remove();
  }

  refresh();
  const panel = { ...chart, plot, section, readout, refresh, showCursor, remove };
  followPointers(panel);
  followKeys(panel);
  panels.add(panel);
  return panel;
}

// Follows a change of width or of colours.
function layOutPanels() {
  chartArea.style.setProperty("--axis", `${axisWidth()}px`);
  for (const panel of panels) {
    panel.readout.style.minHeight = "";
    panel.refresh();
  }
}
