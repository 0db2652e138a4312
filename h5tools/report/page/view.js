// What all charts share: the stretch of time that they show, and the cursor in it.

const SHORTEST_VIEW = 4;

// The axis goes on to a time limit that a job came close to.
const timeEnd = highest(
  jobs.map(({ duration, limitAt }) =>
    limitAt < 1.25 * duration ? Math.max(duration, 1.01 * limitAt) : duration,
  ),
);

const panels = new Set();
const view = { from: 0, to: timeEnd };
const viewLength = () => view.to - view.from;
const isInView = (time) => view.from <= time && time <= view.to;

// `panel` is the one pointed at, and `depth` how far down it, from 0 to 1.
const cursor = { time: null, panel: null, depth: 0 };
const timeOrMiddle = () => cursor.time ?? view.from + viewLength() / 2;

function moveCursor(change) {
  Object.assign(cursor, change);
  for (const panel of panels) panel.showCursor();
}

const hideCursor = () => moveCursor({ time: null, panel: null });

function zoomTo(from, to) {
  const length = Math.min(timeEnd, Math.max(to - from, SHORTEST_VIEW));
  view.from = clamp(from, 0, timeEnd - length);
  view.to = view.from + length;
  if (cursor.time !== null) cursor.time = clamp(cursor.time, view.from, view.to);
  document.body.classList.toggle("zoomed", length < timeEnd);
  for (const panel of panels) panel.refresh();
}

const zoomOut = () => zoomTo(0, timeEnd);
const panBy = (seconds) => zoomTo(view.from + seconds, view.to + seconds);

// The cursor, or else the middle, stays where it is.
function zoomBy(factor) {
  const fixed = timeOrMiddle();
  zoomTo(fixed - (fixed - view.from) / factor, fixed + (view.to - fixed) / factor);
}
