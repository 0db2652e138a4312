// What chart_data.c wrote, and how it is thinned to fit the screen without losing a peak.

const job = pageData();
const steps = job.steps.map(([name, start, end, lane]) => ({ name, start, end, lane }));
const stepsAt = (time) => steps.filter(({ start, end }) => start <= time && time <= end);
const stalledAt = job.flags.find(({ name }) => name === "stall")?.numbers.stopped_after_seconds;

// The seconds that every chart shows.
const view = { from: 0, to: job.duration };

// Cuts the visible items, each `width` seconds long, into at most about `most` equal runs.
function visibleRuns(width, count, most) {
  const first = Math.floor(view.from / width);
  const end = Math.min(count, Math.ceil(view.to / width));
  const length = Math.max(1, Math.ceil((end - first) / most));
  const runs = [];
  for (let start = first - (first % length); start < end; start += length) {
    const stop = Math.min(count, start + length);
    runs.push({ start, stop, from: start * width, to: Math.min(job.duration, stop * width) });
  }
  return runs;
}

// These skip gaps, which are null or NaN, and give null if there is nothing else.
const known = (values) => Array.from(values).filter((value) => Number.isFinite(value));
const fold = (combine) => (values) => {
  const present = known(values);
  return present.length ? present.reduce((a, b) => combine(a, b)) : null;
};
const lowest = fold(Math.min);
const highest = fold(Math.max);

function average(values) {
  const present = known(values);
  return present.length ? present.reduce((a, b) => a + b) / present.length : null;
}

// The last run can be shorter than the others.
function averageOfRuns(values, runs) {
  const seconds = runs.map(({ from, to }, i) => (values[i] === null ? null : to - from));
  return average(seconds.map((length, i) => length && length * values[i])) / average(seconds);
}

function quantile(values, share) {
  const sorted = known(values).sort((a, b) => a - b);
  const position = share * (sorted.length - 1);
  return average([sorted[Math.floor(position)], sorted[Math.ceil(position)]]);
}

// One array of values for each line of the heat map.
function decodeLayer(map, name) {
  const digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  const { unit, cells } = map.layers[name];
  const values = new Float32Array(cells.length / 2).map((_, i) => {
    const code = 64 * digits.indexOf(cells[2 * i]) + digits.indexOf(cells[2 * i + 1]);
    return code < 2 ? [NaN, 0][code] : unit * 2 ** ((code - 2) / map.codesPerDoubling);
  });
  return map.lines.map((_, line) => values.subarray(line * map.columns, (line + 1) * map.columns));
}
