// A panel with one column of one or more tables. A curve has a `label`, `x` in order, and `y`.

const DASHES = [[], [7, 4], [2, 3]];
const MOST_CURVES = LINE_COLOURS.length * DASHES.length;
const PANEL_HEIGHT = 190;
// Samples get a dot each where they lie this many pixels apart.
const DOT_DISTANCE = 8;
const MOST_TICKS = 6;

const roundTicks = Array.from({ length: 615 }, (_, power) =>
  [1, 2, 5].map((factor) => Number(`${factor}e${power - 307}`)),
).flat();
const isFarFromZero = (low, high) => Math.abs(low) > 1e4 * (high - low);

const styleOf = (index) => ({
  colourName: LINE_COLOURS[index % LINE_COLOURS.length],
  dashes: Math.floor(index / LINE_COLOURS.length),
});

// How many of the sorted values lie below this one.
function countBelow(values, wanted) {
  let [low, high] = [0, values.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (values[middle] < wanted) low = middle + 1;
    else high = middle;
  }
  return low;
}

// The samples in view, and one on either side so that the line reaches the edges.
const samplesInView = ({ x }) => [
  Math.max(0, countBelow(x, view.from) - 1),
  Math.min(x.length, countBelow(x, view.to + viewLength() / 1e9) + 1),
];

// A plot holds doubles, and only the table shows every digit. So a rounded value gets a "≈".
function plottedText(value) {
  if (Number.isSafeInteger(value) || !Number.isFinite(value)) return String(value);
  const short = Number(value.toPrecision(7));
  if (Math.abs(value) > Number.MAX_SAFE_INTEGER) return `≈${short.toExponential()}`;
  return `${short === value ? "" : "≈"}${short}`;
}

const originText = (value) =>
  Math.abs(value) > Number.MAX_SAFE_INTEGER ? `≈${value.toExponential()}` : String(value);

function axisText(value) {
  const rounded = Number(value.toPrecision(12));
  const isExtreme = rounded !== 0 && (Math.abs(rounded) >= 1e9 || Math.abs(rounded) < 1e-4);
  return isExtreme ? rounded.toExponential() : countText(rounded || 0);
}

// Samples that share a column of pixels become one upright stroke, so that no peak is lost.
function drawCurve(plot, { origin, shareOf }, curve, index) {
  const { left, top, width, height } = plot.bbox;
  const [first, end] = samplesInView(curve);
  const hasDots = end - first < width / pixels(DOT_DISTANCE);
  const [line, dots] = [new Path2D(), new Path2D()];
  const across = (row) => left + ((curve.x[row] - view.from) / viewLength()) * width;
  const down = (value) => top + height * (1 - shareOf(value - origin));
  const isKnown = (row) => row >= first && row < end && Number.isFinite(curve.y[row]);

  for (let row = first; row < end; row++) {
    if (!isKnown(row)) continue;
    const [start, x] = [row, across(row)];
    let [low, high] = [curve.y[row], curve.y[row]];
    while (isKnown(row + 1) && across(row + 1) < x + 1) {
      row++;
      low = Math.min(low, curve.y[row]);
      high = Math.max(high, curve.y[row]);
    }
    line[isKnown(start - 1) ? "lineTo" : "moveTo"](x, down(curve.y[start]));
    if (row > start) for (const value of [low, high, curve.y[row]]) line.lineTo(x, down(value));
    if (hasDots || !(isKnown(start - 1) || isKnown(row + 1))) {
      dots.moveTo(x, down(high));
      dots.arc(x, down(high), pixels(2), 0, 2 * Math.PI);
    }
  }
  const { colourName, dashes } = styleOf(index);
  const ink = colour(colourName);
  const style = { strokeStyle: ink, fillStyle: ink, lineWidth: pixels(1.5), lineJoin: "round" };
  withStyle(plot, style, (ctx) => {
    const edge = left - pixels(3);
    ctx.clip(
      new Path2D(`M${edge} 0 H${left + width + pixels(3)} V${ctx.canvas.height} H${edge} z`),
    );
    ctx.setLineDash(DASHES[dashes].map(pixels));
    ctx.stroke(line);
    ctx.fill(dots);
  });
}

// The vertical scale. It starts at 0 if that costs no more than half the height. Values that differ
// only in their last digits are labelled by their distance from `origin`.
function scaleInView(curves) {
  let [low, high] = [Infinity, -Infinity];
  for (const curve of curves)
    for (let [row, end] = samplesInView(curve); row < end; row++)
      if (Number.isFinite(curve.y[row])) {
        low = Math.min(low, curve.y[row]);
        high = Math.max(high, curve.y[row]);
      }
  if (low > high || (low === 0 && high === 0)) [low, high] = [0, 1];
  const origin = low < high && isFarFromZero(low, high) ? low : 0;
  [low, high] = [low - origin, high - origin];
  const margin = (high - low || Math.abs(high)) / 20;
  const [bottom, top] = [low >= 0 && low <= high / 2 ? 0 : low - margin, high + margin];
  const step = roundTicks.find((tick) => MOST_TICKS * tick >= top - bottom);
  const ticks = Array.from(
    { length: MOST_TICKS + 1 },
    (_, i) => step * (Math.ceil(bottom / step) + i),
  );
  const shareOf = (value) => (value - bottom) / (top - bottom);
  return { origin, ticks: ticks.filter((tick) => tick <= top), shareOf };
}

// The sample nearest to the cursor, unless the cursor is well outside the curve.
function sampleAtCursor({ x }) {
  const slack = viewLength() / 100;
  if (!(cursor.time >= x[0] - slack && cursor.time <= x.at(-1) + slack)) return undefined;
  const next = Math.min(countBelow(x, cursor.time), x.length - 1);
  return next > 0 && cursor.time - x[next - 1] < x[next] - cursor.time ? next - 1 : next;
}

// `placeText` turns a position on the shared horizontal axis into text.
function addCurves({ id, title, subtitle, curves, placeText }) {
  let scale;

  function describe(curve, index) {
    const { colourName, dashes } = styleOf(index);
    const row = cursor.time === null ? undefined : sampleAtCursor(curve);
    return entry(
      symbol(["line", "dashes", "dots"][dashes], colourName),
      curve.label,
      ...(row === undefined ? [] : [": ", strong(plottedText(curve.y[row]))]),
      row === undefined ? "" : ` at ${placeText(curve.x[row])}`,
    );
  }

  addPanel({
    id,
    title,
    subtitle,
    options: {
      headroom: 8,
      scale: { range: [0, 1] },
      axis: {
        grid: { stroke: () => colour("grid"), width: 1 },
        splits: () => scale.ticks.map(scale.shareOf),
        values: () => scale.ticks.map(axisText),
      },
    },
    prepare() {
      scale = scaleInView(curves);
      return { height: PANEL_HEIGHT };
    },
    draw: (plot) => curves.forEach((curve, index) => drawCurve(plot, scale, curve, index)),
    read: () => curves.map(describe),
    key: () => (scale.origin ? [entry(`The scale counts from ${originText(scale.origin)}`)] : []),
  });
}
