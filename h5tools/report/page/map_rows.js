// Reads the data that map_data.c wrote: a map's layers, and its rows and bands with their names.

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

  // A node-step with no samples gets a row marked "missing", or it would not show at all.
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

// Consecutive steps share a lane and its rows, so a row in a step's lane does not prove that the
// step had that task.
function findTaskOfStep({ job, rows }, task, stepName) {
  const own = rows.find((row) => row.task === task && row.step === stepName);
  const step = job.steps.find(({ name }) => name === stepName);
  if (own || !step || task < step.firstTask || task > step.lastTask) return { row: own };
  const isShared = (row) => row.step === undefined && row.lane === step.lane;
  return { row: rows.find((row) => row.task === task && isShared(row)), step };
}

// Takes "5", "task 5", a step and task as "0.5", a step such as "batch", or the name of a node, in
// any case. Part of a name finds nothing, since "n13" is not "n130". Returns the `row`, if there is
// one, and the `step` if only that part of the row is meant.
function findRow(map, text) {
  const wanted = text.trim().toLowerCase();
  const numbers = map.kind === "task" && wanted.match(/^(?:task\s*)?(?:(\d+)\.)?(\d+)$/);
  const [, step, task] = numbers || [];
  if (step) return findTaskOfStep(map, Number(task), step);
  if (task) return { row: map.rows.find((row) => row.task === Number(task)) };
  const namesOf = ({ label, node }) => (node ? [label, node, nameNode(node).label] : [label]);
  const isWanted = (name) => name.toLowerCase() === wanted;
  return { row: map.rows.find((row) => namesOf(row).some(isWanted)) };
}

// A finding compares the work of one step's tasks, and the rows' averages over the whole job can
// rank them otherwise. Where a finding has named the busiest task, the map therefore repeats it.
function describeBusiestTask({ job, rows }) {
  const finding = job.findings.find(({ name }) => name === "imbalance");
  const row = rows.find(({ findings }) => findings.includes(finding));
  if (!row) return "";
  const mean = row.step && `, ${withUnit(row.totals("cpu").mean, units.percent)} on average`;
  return `Busiest in step ${finding.step}: ${row.fullName}${mean ?? ""}`;
}

// Names the row with the highest mean or peak. Those cover the whole job, whatever is in view.
function describeHighest(map, layerName) {
  const busiest = layerName === "cpu" && describeBusiestTask(map);
  if (busiest) return busiest;
  const { rows, rowCount } = map;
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

// Names the nodes that drew the most and the least power in the column that holds the time.
function describePowerOfNodes(map, time) {
  const { width, count } = map.columns;
  const column = Math.min(count - 1, Math.floor(time / width));
  const powerOf = (row) => row.values("power")[column];
  const rows = map.rows.filter((row) => !Number.isNaN(powerOf(row)));
  if (rows.length < 2 || map.rows.length < map.rowCount) return "";
  const top = highestItem(rows, powerOf);
  const bottom = highestItem(rows, (row) => -powerOf(row));
  const [most, least] = [top, bottom].map((row) => withUnit(powerOf(row), units.watts));
  const span = { from: column * width, to: Math.min(map.job.duration, (column + 1) * width) };
  const nodes =
    most === least
      ? `each of ${countText(rows.length)} nodes drew ${most}`
      : `${top.name} drew the most: ${most}, and ${bottom.name} the least: ${least}`;
  return `From ${spanText(span)}, ${nodes}`;
}
