// The colours of a map's cells, and the range of values that they cover.

const HEAT_STOPS = 6;
// About as many cells as a desktop's window shows.
const CELLS_FOR_SCALE = 150;

const heatStops = () => Array.from({ length: HEAT_STOPS }, (_, stop) => colour(`heat-${stop}`));

// A colour for each percent of the scale.
function heatPalette() {
  const channelsOf = (hex) => [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16));
  const stops = heatStops().map(channelsOf);
  return Array.from({ length: 101 }, (_, percent) => {
    const position = (percent / 100) * (HEAT_STOPS - 1);
    const below = Math.min(Math.floor(position), HEAT_STOPS - 2);
    const mix = (low, channel) => low + (stops[below + 1][channel] - low) * (position - below);
    return `rgb(${stops[below].map(mix).map(Math.round)})`;
  });
}

// One scale serves all the maps that are compared, at any zoom. It ignores spikes and bursts at
// start-up, which would turn everything else one colour. Power never comes near 0, so its scale
// starts higher.
function fitHeatScale(maps, layerName) {
  const { combine, unit } = LAYERS[layerName];
  const lines = maps.flatMap(({ job, rows, columns, bands, bandColumns }) => {
    const whole = { from: 0, to: job.duration };
    const [items, grid] = bands.length ? [bands, bandColumns] : [rows, columns];
    const runs = cutIntoRuns(grid, whole, job.duration, CELLS_FOR_SCALE);
    return items.map((item) => overRuns(item.values(layerName), runs, combine));
  });
  const share = combine === average ? 0.95 : 1;
  const top =
    highest(lines.map((line) => quantile(withoutSpike(line), share))) ||
    highest(lines.map(highest)) ||
    unit(0).size;
  const least = lowest(lines.map((line) => quantile(line, 0.05)));
  return { bottom: layerName === "power" && least < top ? least : 0, top };
}

function describeHeatScale({ bottom, top }, layerName, cells) {
  const { unit, what } = LAYERS[layerName];
  const ramp = element("i", "symbol ramp");
  ramp.style.background = `linear-gradient(to right, ${heatStops()})`;
  const isUnder = lowest(cells.map(lowest)) < bottom;
  const isOver = highest(cells.map(highest)) > top;
  return entry(
    bottom ? `${withUnit(bottom, unit)}${isUnder ? " or less" : ""} ` : "0 ",
    ramp,
    `${withUnit(top, unit)}${isOver ? " or more" : ""} ${what}`,
  );
}
