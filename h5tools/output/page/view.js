// What all charts share: the stretch of time that they show, and the cursor in it.

const clamp = (value, least, most) => Math.max(least, Math.min(most, value));
// These skip what is not a number, and give NaN if there is nothing else.
const highest = (values) => values.reduce((a, b) => (b > a || Number.isNaN(a) ? b : a), NaN);
const lowest = (values) => values.reduce((a, b) => (b < a || Number.isNaN(a) ? b : a), NaN);

// The whole time axis: its ends, the allowed distances between ticks, and `text`, which labels a
// tick.
const timeLine = {};

const panels = new Set();
const view = {};
const viewLength = () => view.to - view.from;
const isInView = (time) => view.from <= time && time <= view.to;

// Call it before adding the first panel. By default the axis counts seconds from 0.
function setTimeLine({ start = 0, end, shortestView = 4, ticks = timeTicks, text = timeText }) {
  Object.assign(timeLine, { start, end, shortestView, ticks, text });
  Object.assign(view, { from: start, to: end });
  document.body.classList.remove("zoomed");
}

// `panel` is the one pointed at, and `depth` how far down it, from 0 to 1.
const cursor = { time: null, panel: null, depth: 0 };
const timeOrMiddle = () => cursor.time ?? view.from + viewLength() / 2;

function moveCursor(change) {
  Object.assign(cursor, change);
  for (const panel of panels) panel.showCursor();
}

const hideCursor = () => moveCursor({ time: null, panel: null });

function zoomTo(from, to) {
  const { start, end, shortestView } = timeLine;
  const length = Math.min(end - start, Math.max(to - from, shortestView));
  view.from = clamp(from, start, end - length);
  view.to = view.from + length;
  if (cursor.time !== null) cursor.time = clamp(cursor.time, view.from, view.to);
  document.body.classList.toggle("zoomed", length < end - start);
  for (const panel of panels) panel.refresh();
}

const zoomOut = () => zoomTo(timeLine.start, timeLine.end);
const panBy = (seconds) => zoomTo(view.from + seconds, view.to + seconds);

// The cursor, or else the middle, stays where it is.
function zoomBy(factor) {
  const fixed = timeOrMiddle();
  zoomTo(fixed - (fixed - view.from) / factor, fixed + (view.to - fixed) / factor);
}
