// Reads the data that chart_data.c wrote, and does the arithmetic on it. A time is in seconds since
// its job's start, not counting suspensions. NaN stands for "no sample".

// Decodes an array in the format that packed.h describes.
function unpack({ least, most, digits, codes }) {
  const alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  const lastCode = 64 ** digits - 1;
  return new Float64Array(codes.length / digits).map((_, index) => {
    let code = 0;
    for (let i = 0; i < digits; i++) code = 64 * code + alphabet.indexOf(codes[index * digits + i]);
    if (code < 2) return code === 0 ? NaN : 0;
    return code === lastCode ? most : least * (most / least) ** ((code - 2) / (lastCode - 2));
  });
}

function readStep([name, start, end, lane, firstTask, lastTask]) {
  return { name, start, end, lane, firstTask, lastTask };
}

const allJobs = pageData().map((job, index) => ({
  ...job,
  index,
  colour: LINE_COLOURS[index],
  limitAt: job.limitAt ?? Infinity,
  steps: job.steps.map(readStep),
}));
const isComparison = allJobs.length > 1;
// The jobs that have something to draw.
const jobs = allJobs.filter(({ duration }) => duration > 0);

// If a job came close to its time limit, the axis is extended to show the limit.
const timeEnd = highest(
  jobs.map(({ duration, limitAt }) =>
    limitAt < 1.25 * duration ? Math.max(duration, 1.01 * limitAt) : duration,
  ),
);
setTimeLine({ end: timeEnd });

const stepsAt = (job, time) => job.steps.filter(({ start, end }) => start <= time && time <= end);
const isNumbered = (step) => /^\d+$/.test(step);

// "2024-03-01 14:30:00 UTC+01:00", in the zone in which the page was made.
function clockText(job, time) {
  const [, paused] = job.pauses.findLast(([at]) => at < time) ?? [0, 0];
  const date = new Date(1000 * (job.start + paused + Math.floor(time) + job.zone.offset));
  return `${date.toISOString().slice(0, -5).replace("T", " ")} ${job.zone.name}`;
}

const known = (values) => values.filter(Number.isFinite);

function average(values, weightOf = () => 1) {
  let sum = 0;
  let weights = 0;
  values.forEach((value, index) => {
    if (Number.isNaN(value)) return;
    sum += value * weightOf(index);
    weights += weightOf(index);
  });
  return sum / weights;
}

function quantile(values, share) {
  const sorted = Float64Array.from(known(values)).sort();
  const position = share * (sorted.length - 1);
  return (sorted[Math.floor(position)] + sorted[Math.ceil(position)]) / 2;
}

// The item for which `valueOf` is highest, or undefined if it is NaN for all.
function highestItem(items, valueOf) {
  const values = items.map(valueOf);
  return items[values.indexOf(highest(values))];
}

// Replaces one brief spike that towers over everything else by NaN, so that it does not set the
// scale. The spike stays if the rest of the line is almost all zero.
function withoutSpike(values) {
  const TOWERS = 10;
  const peak = highest(values);
  const isHigh = (value) => value > peak / TOWERS;
  const first = values.findIndex(isHigh);
  const end = values.findLastIndex(isHigh) + 1;
  if (first < 0 || end - first > Math.max(2, values.length / 20)) return values;
  const rest = values.slice().fill(NaN, first, end);
  const isWorthSeeing = rest.filter((value) => value > 0).length >= 4 * (end - first) + 4;
  return isWorthSeeing ? rest : values;
}

// Groups the columns between two times into about `most` equal runs of neighbours, or fewer, so
// that they fit the screen. A run's `start` and `stop` count columns, and its `from` and `to` are
// times.
function cutIntoRuns({ width, count }, { from, to }, duration, most) {
  const first = Math.floor(from / width);
  // The last levels are sampled at the job's very end, so their column may begin only there.
  const end = to >= duration ? count : Math.min(count, Math.ceil(to / width));
  const length = Math.max(1, Math.ceil((end - first) / Math.max(1, most)));
  const runs = [];
  for (let start = first - (first % length); start < end; start += length) {
    const stop = Math.min(count, start + length);
    runs.push({ start, stop, from: start * width, to: Math.min(duration, stop * width) });
  }
  return runs;
}

const overRuns = (values, runs, combine) =>
  runs.map(({ start, stop }) => combine(values.subarray(start, stop)));

// The index of the run that holds the time, or -1.
const runAt = (runs, time) =>
  runs.findLastIndex(({ from, to }) => time !== null && from <= time && time <= to);

// Joins gaps that overlap or touch into single stretches of time.
function joinGaps(gaps) {
  const joined = [];
  for (const { from, to } of gaps.toSorted((a, b) => a.from - b.from)) {
    const last = joined.at(-1);
    if (last?.to >= from) last.to = Math.max(last.to, to);
    else joined.push({ from, to });
  }
  return joined;
}
