// The strip of steps, which stays at the top of the window as the key to the time axis.

function addSteps() {
  const lanes = 1 + (highest(steps.map(({ lane }) => lane)) ?? 0);
  const laneHeight = Math.min(19, 76 / lanes);

  function drawStep(plot, step, index) {
    const { ctx, bbox } = plot;
    const left = plot.valToPos(Math.max(step.start, view.from), "x", true);
    const width = plot.valToPos(Math.min(step.end, view.to), "x", true) - left;
    const height = laneHeight * uPlot.pxRatio;
    const top = bbox.top + step.lane * height;
    const isNumbered = /^\d+$/.test(step.name);
    ctx.fillStyle = isNumbered ? ["#c5d9f1", "#a9c6ea"][index % 2] : GRID;
    ctx.fillRect(left, top, Math.max(1, width - uPlot.pxRatio), Math.max(1, 0.9 * height));
    ctx.font = `${12 * uPlot.pxRatio}px ${FONT}`;
    const label = [isNumbered ? `step ${step.name}` : step.name, step.name].find(
      (text) => ctx.measureText(text).width + 4 * uPlot.pxRatio < width,
    );
    if (label && laneHeight >= 14)
      drawText(plot, label, left + width / 2, top + 0.48 * height, INK, "center");
  }

  function drawSteps(plot) {
    plot.ctx.save();
    steps
      .filter(({ start, end }) => end > view.from && start < view.to)
      .sort((a, b) => a.lane - b.lane || a.start - b.start)
      .forEach((step, index) => drawStep(plot, step, index));
    plot.ctx.restore();
  }

  function read(plot) {
    const time = cursorTime(plot);
    if (time === null)
      return [element("span", "hint", "Hover for values. Drag across a chart to zoom.")];
    const names = stepsAt(time).map(({ name }) => name);
    const more = names.length > 6 ? ` and ${names.length - 6} more` : "";
    return [
      element("b", "", timeText(time)),
      names.length ? ` in ${names.slice(0, 6).join(", ")}${more}` : " between steps",
    ];
  }

  const reset = element("button", "reset", "Zoom out");
  reset.addEventListener("click", zoomOut);
  addPanel({
    id: "step-strip",
    title: "Steps",
    subtitle: "by time since the job's start",
    height: Math.ceil(lanes * laneHeight) + 28,
    controls: [reset],
    options: {
      padding: [2, RIGHT_MARGIN, 0, AXIS_WIDTH],
      scales: { y: { range: [0, 1] } },
      axes: [timeAxis, { show: false }],
      hooks: { draw: [drawSteps] },
    },
    refresh: (plot) => plot.setData(plot.data),
    read,
  });
}
