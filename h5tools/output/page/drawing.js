// Marks on a chart's canvas. Positions are in the canvas's own pixels, and times in seconds.

const FONT = "system-ui, sans-serif";
const FONT_SIZE = 12;
const LINE_COLOURS = ["blue", "orange", "green", "purple", "pink", "olive"];

const pixels = (length) => length * uPlot.pxRatio;
const xOf = (plot, time) => Math.round(plot.valToPos(clamp(time, view.from, view.to), "x", true));

const measuringContext = document.createElement("canvas").getContext("2d");
measuringContext.font = `${FONT_SIZE}px ${FONT}`;
// In CSS pixels. pixels() turns those into the canvas's.
const textWidth = (text) => measuringContext.measureText(text).width;

// uPlot assumes that the canvas still has the styles that it last set, so restore them afterwards.
function withStyle({ ctx }, style, draw) {
  ctx.save();
  draw(Object.assign(ctx, style));
  ctx.restore();
}

function drawBox(plot, fillStyle, ...box) {
  withStyle(plot, { fillStyle }, (ctx) => ctx.fillRect(...box));
}

function drawLine(plot, [x0, y0, x1, y1], colourName, dashes = [], width = 1) {
  withStyle(plot, { strokeStyle: colour(colourName), lineWidth: pixels(width) }, (ctx) => {
    ctx.setLineDash(dashes.map(pixels));
    ctx.stroke(new Path2D(`M${x0 + 0.5} ${y0 + 0.5} L${x1 + 0.5} ${y1 + 0.5}`));
  });
}

// A triangle with its tip at x and y, turned clockwise from pointing down.
function drawPointer(plot, x, y, colourName, degrees) {
  withStyle(plot, { fillStyle: colour(colourName) }, (ctx) => {
    ctx.translate(x, y);
    ctx.rotate((degrees * Math.PI) / 180);
    ctx.fill(new Path2D(`M0 0 l${pixels(-5)} ${pixels(-8)} h${pixels(10)} z`));
  });
}

function drawText(plot, text, x, y, colourName) {
  const font = `${pixels(FONT_SIZE)}px ${FONT}`;
  const style = { font, fillStyle: colour(colourName), textAlign: "left", textBaseline: "middle" };
  withStyle(plot, style, (ctx) => ctx.fillText(text, x, y));
}

function drawMoment(plot, time, colourName, dashes) {
  if (!(time > view.from && time < view.to)) return;
  const { top, height } = plot.bbox;
  drawLine(plot, [xOf(plot, time), top, xOf(plot, time), top + height], colourName, dashes);
}

// Slanted lines over a stretch of time whose samples are missing.
function drawHatching(plot, { from, to }, top, height, colourName) {
  const left = xOf(plot, from);
  const right = xOf(plot, to);
  const style = { strokeStyle: colour(colourName), lineWidth: pixels(1), globalAlpha: 0.35 };
  withStyle(plot, style, (ctx) => {
    ctx.clip(new Path2D(`M${left} ${top} H${right} v${height} H${left} z`));
    const stripes = [];
    for (let x = left - height; x < right; x += pixels(12))
      stripes.push(`M${x} ${top + height} l${height} ${-height}`);
    ctx.stroke(new Path2D(stripes.join(" ")));
  });
}
