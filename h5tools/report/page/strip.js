// The strip that stays at the top of the window, as the key to the time axis. It shows a job's
// steps, or the lengths of the jobs that are compared.

const TALLEST_STRIP = 96;
const TALLEST_LANE = 19;
const MOST_STEPS_NAMED = 6;

// Each bar has several labels, longest first. The first that fits is drawn.
function stripBars() {
  if (isComparison)
    return jobs.map(({ title, duration, colour }, lane) => ({
      start: 0,
      end: duration,
      lane,
      labels: [`${title}, ${timeText(duration)}`, title],
      colourName: colour,
      opacity: "50",
    }));
  return jobs[0].steps
    .toSorted((a, b) => a.lane - b.lane || a.start - b.start)
    .map((step, index) => ({
      ...step,
      labels: isNumbered(step.name) ? [`step ${step.name}`, step.name] : [step.name],
      colourName: isNumbered(step.name) ? "blue" : "soft",
      opacity: isNumbered(step.name) ? ["40", "60"][index % 2] : "28",
    }));
}

function describeMoment(job, time) {
  const names = stepsAt(job, time).map(({ name }) => name);
  const more = names.length - MOST_STEPS_NAMED;
  const listed =
    names.slice(0, MOST_STEPS_NAMED).join(", ") + (more > 0 ? ` and ${more} more` : "");
  return [
    entry(strong(timeText(time)), names.length ? ` in ${listed}` : ""),
    entry(clockText(job, time)),
  ];
}

function addStrip() {
  const bars = stripBars();
  const lanes = 1 + (highest(bars.map(({ lane }) => lane)) || 0);
  const laneHeight = Math.min(TALLEST_LANE, TALLEST_STRIP / lanes);

  function drawBar(plot, { start, end, lane, labels, colourName, opacity }) {
    const left = xOf(plot, start);
    const width = xOf(plot, end) - left;
    const height = pixels(laneHeight);
    const top = plot.bbox.top + lane * height;
    const fill = colour(colourName) + opacity;
    drawBox(plot, fill, left, top, Math.max(1, width - pixels(1)), Math.max(1, 0.9 * height));
    if (laneHeight < FONT_SIZE + 2) return;
    const middle = top + height / 2;
    const label = labels.find((text) => pixels(textWidth(text) + 4) < width);
    if (label) drawText(plot, label, left + (width - pixels(textWidth(label))) / 2, middle, "ink");
    // A job has its lane to itself, so its label may stand beside it.
    else if (isComparison && width + pixels(textWidth(labels[0]) + 4) < plot.bbox.width)
      drawText(plot, labels[0], left + width + pixels(4), middle, "ink");
  }

  function read() {
    if (cursor.time !== null)
      return isComparison ? [strong(timeText(cursor.time))] : describeMoment(jobs[0], cursor.time);
    const hint = matchMedia("(pointer: coarse)").matches
      ? "Touch for values. Pinch to zoom."
      : "Hover for values and drag to zoom, or use Tab, arrows, + and −.";
    return [element("span", "hint on-screen", hint)];
  }

  const zoomOutButton = Object.assign(button("Zoom out", zoomOut), { id: "zoom-out" });
  addPanel({
    id: "strip",
    title: isComparison ? "Jobs" : "Steps",
    subtitle: "by time since the start",
    controls: [
      element(
        "span",
        "controls",
        button("Zoom in", () => zoomBy(2)),
        zoomOutButton,
      ),
    ],
    options: { scale: { range: [0, 1] }, axis: { splits: () => [] } },
    prepare: () => ({ height: Math.ceil(lanes * laneHeight) + 2 }),
    draw(plot) {
      for (const bar of bars) if (bar.end > view.from && bar.start < view.to) drawBar(plot, bar);
    },
    read,
  });
}
