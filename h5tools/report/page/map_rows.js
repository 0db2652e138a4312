// What map_data.c wrote: a map's layers, and its rows and bands with their names.

const meanLayer = (label, unit, what) => ({ label, unit, what, combine: average });
const peakLayer = (label, unit, what) => ({ label, unit, what, combine: highest });

const LAYERS = {
  cpu: { ...meanLayer("CPU", units.percent, "of one CPU"), peaks: "cpuPeak" },
  cpuPeak: { ...peakLayer("CPU peaks", units.percent, "of one CPU"), isPeaksOf: "cpu" },
  memory: peakLayer("Memory", units.bytes, "resident"),
  io: meanLayer("I/O", units.rate, "read and written"),
  gpu: meanLayer("GPU", units.percent, "of one GPU"),
  gpuMemory: peakLayer("GPU memory", units.bytes, "in use"),
  power: meanLayer("Power", units.watts, "of the whole node"),
  network: meanLayer("Network", units.rate, "in and out"),
  filesystem: meanLayer("File system", units.rate, "read and written"),
};

// The layer on which a finding's tasks are marked.
const LAYER_OF_FLAG = { "idle-tasks": "cpu", imbalance: "cpu", "memory-growth": "memory" };

const MOST_LOST_ROWS = 8;

function remembered(compute) {
  const results = new Map();
  return (key) => {
    if (!results.has(key)) results.set(key, compute(key));
    return results.get(key);
  };
}

// The label for the axis, and the name for sentences.
function nameTask({ task, step }, needsStep) {
  if (step !== undefined && !isNumbered(step)) return { label: step, name: `the ${step} step` };
  if (step === undefined || !needsStep) return { label: `${task}`, name: `task ${task}` };
  return { label: `${step}.${task}`, name: `task ${task} of step ${step}` };
}

const nameNode = (name) => ({ label: name.replace(/\.[a-z].*/i, ""), name });

function nameBand(first, last, kind) {
  if (first.index === last.index) return first.name;
  if (kind === "node" || first.lane !== last.lane) return `${first.name} to ${last.name}`;
  return first.name.replace(`task ${first.task}`, `tasks ${first.task} to ${last.task}`);
}

// `kind` is "task" or "node". Rows and bands alike have a label, a name, `findings` and `values()`.
function readMap(job, kind) {
  const data = job.maps[kind];
  if (!data || Object.keys(data.layers).length === 0) return null;
  const cells = remembered((layer) => unpack(data.layers[layer].cells));
  const totals = remembered((layer) => unpack(data.layers[layer].totals));
  const bandCells = remembered((layer) => unpack(data.layers[layer].bands));
  const nth = (values, n, count) => values.subarray(n * count, (n + 1) * count);
  const findingsIn = (bits) => job.findings.filter((_, index) => bits & (1 << index));
  const isShell = (step) => step !== undefined && !isNumbered(step);
  const needsStep = data.rows.some(([, lane, , step]) => lane > 0 && !isShell(data.names[step]));

  function readRow([index, lane, task, stepIndex, nodeIndex, findings]) {
    const step = data.names[stepIndex];
    const node = data.names[nodeIndex];
    const names = kind === "node" ? nameNode(node) : nameTask({ task, step }, needsStep);
    const fullName = kind === "task" && node ? `${names.name} on ${node}` : names.name;
    const row = { index, lane, task, step, node, ...names, fullName };
    return { ...row, isShell: isShell(step), findings: findingsIn(findings) };
  }

  const rows = data.rows.map((row, place) => ({
    ...readRow(row),
    place,
    values: (layer) => nth(cells(layer), place, data.columns.count),
    totals: (layer) => ({ mean: totals(layer)[2 * place], peak: totals(layer)[2 * place + 1] }),
  }));

  const bands = data.bands.map(([firstRow, lastRow, findings], place) => {
    const [first, last] = [firstRow, lastRow].map(readRow);
    const name = nameBand(first, last, kind);
    return {
      label: first.label,
      fullName: first.index === last.index ? name : `highest of ${name}`,
      node: first.node === last.node ? first.node : undefined,
      lane: first.lane,
      isShell: first.isShell,
      findings: findingsIn(findings),
      members: rows.filter(({ index }) => index >= first.index && index <= last.index),
      values: (layer) => nth(bandCells(layer), place, data.bandColumns.count),
    };
  });

  // A node that left no samples would otherwise leave no trace.
  const hasRow = ({ node, lane }) =>
    rows.some((row) => row.node === node && (kind === "node" || row.lane === lane));
  const lostRows = job.gaps
    .filter((gap) => gap.node && gap.extent === "all" && !hasRow(gap))
    .slice(0, MOST_LOST_ROWS)
    .map((gap) => ({
      label: "missing",
      fullName: `step ${gap.step} on ${gap.node}`,
      gap,
      findings: [],
      values: () => new Float64Array(),
    }));

  const { rowCount, rowsPerBand, columns, bandColumns } = data;
  const layers = Object.keys(data.layers);
  return { job, kind, layers, rows, rowCount, columns, bands, rowsPerBand, bandColumns, lostRows };
}

// The gaps that lie in a row or band.
function gapsOf({ job, kind }, row) {
  if (row.gap) return [row.gap];
  return job.gaps.filter(
    ({ node, lane }) => node === row.node && (kind === "node" || lane === row.lane),
  );
}

// Takes "5", "task 5", a step and task as "0.5", a step such as "batch", or the name of a node.
function findRow({ job, kind, rows }, text) {
  const wanted = text.trim().replace(/^task\s*/i, "");
  const [, step, task] = (kind === "task" && wanted.match(/^(?:(\d+)\.)?(\d+)$/)) || [];
  if (task !== undefined) {
    const lane = job.steps.find(({ name }) => name === step)?.lane;
    return rows.find((row) => row.task === Number(task) && (!step || row.lane === lane));
  }
  return (
    rows.find((row) => row.label === text.trim() || row.node === text.trim()) ??
    rows.find(({ node }) => wanted && node?.includes(wanted))
  );
}

// Over the whole job, from the samples themselves.
function describeHighest({ rows, rowCount }, layerName) {
  const { unit, isPeaksOf } = LAYERS[layerName];
  const valueOf = (row) => row.totals(layerName)[isPeaksOf ? "peak" : "mean"];
  const peers = rows.filter((row) => !row.isShell && !Number.isNaN(valueOf(row)));
  if (peers.length < 2) return "";
  const top = highestItem(peers, valueOf);
  const median = withUnit(quantile(peers.map(valueOf), 0.5), unit);
  return (
    `Highest ${isPeaksOf ? "peak" : "on average"}: ${top.fullName}, ${withUnit(valueOf(top), unit)}` +
    (rows.length === rowCount ? ` (median ${median})` : "")
  );
}

// Names the node that had the most in the column that holds the time.
function describeBusiestNode(map, layerName, time) {
  const { width, count } = map.columns;
  const column = Math.min(count - 1, Math.floor(time / width));
  const valueOf = (row) => row.values(layerName)[column];
  const top = highestItem(map.rows, valueOf);
  if (!top || map.rows.length < Math.max(2, map.rowCount)) return "";
  const span = { from: column * width, to: Math.min(map.job.duration, (column + 1) * width) };
  const value = withUnit(valueOf(top), LAYERS[layerName].unit);
  return `From ${spanText(span)}, ${top.name} drew the most: ${value}`;
}
