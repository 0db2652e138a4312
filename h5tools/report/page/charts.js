// The charts of the sums over all tasks or nodes. For one job, a chart has a line for each of its
// `series`. In a comparison, each of those gets a chart of its own, with a line for each job.

const OF_NODES = "of the whole nodes";

// Each of a chart's `series` is [its name in the data, its label, its colour].
const CHARTS = [
  {
    id: "cpu",
    title: "CPU",
    subtitle: "in use by all tasks",
    unit: units.cpus,
    series: [["cpu", "", "blue"]],
  },
  {
    id: "memory",
    title: "Memory",
    subtitle: "resident in all tasks",
    unit: units.bytes,
    series: [["memory", "", "purple"]],
  },
  {
    id: "node-memory",
    title: "Fullest node",
    subtitle: "memory resident in its tasks",
    unit: units.bytes,
    series: [["nodeMemory", "", "purple"]],
  },
  {
    id: "gpu",
    title: "GPU",
    subtitle: "in use by all tasks",
    unit: units.gpus,
    series: [["gpu", "", "green"]],
  },
  {
    id: "gpu-memory",
    title: "GPU memory",
    subtitle: "of all tasks",
    unit: units.bytes,
    series: [["gpuMemory", "", "pink"]],
  },
  {
    id: "io",
    title: "I/O",
    subtitle: "by all tasks",
    unit: units.rate,
    series: [
      ["read", "read", "blue"],
      ["write", "written", "orange"],
    ],
  },
  {
    id: "filesystem",
    title: "File system",
    subtitle: OF_NODES,
    unit: units.rate,
    series: [
      ["filesystemRead", "read", "blue"],
      ["filesystemWrite", "written", "orange"],
    ],
  },
  {
    id: "network",
    title: "Network",
    subtitle: OF_NODES,
    unit: units.rate,
    series: [
      ["networkIn", "in", "blue"],
      ["networkOut", "out", "orange"],
    ],
  },
  {
    id: "power",
    title: "Power",
    subtitle: OF_NODES,
    unit: units.watts,
    hugsValues: true,
    series: [["power", "", "green"]],
  },
];

function readLine(job, name) {
  const { columns, peak, ...packed } = job.series[name];
  const mean = unpack(packed.mean);
  const [low, high] = [packed.low, packed.high].map((values) => (values ? unpack(values) : mean));
  // In a job of one node, the limit on all tasks together is the memory held on that node.
  const isOfOneNode = name === "memory" && job.nodes === 1 && job.held.nodeMemory.value > 0;
  const held = job.held[isOfOneNode ? "nodeMemory" : name];
  return { job, columns, low, mean, high, peak, held, gaps: job.gaps };
}

function subtitleOf({ id, subtitle }, job) {
  if (id === "node-memory") return `memory resident on ${job.fullestNode}`;
  return id === "power" && job.hasGpuPower ? "of the nodes' GPUs" : subtitle;
}

function chartsOfJob(chart, job, nodeMap) {
  const recorded = chart.series.filter(([name]) => name in job.series);
  const lines = recorded.map(([name, label, colour]) => {
    const line = { ...readLine(job, name), label, colour };
    if (name === "power" && line.peak)
      line.peak.place = describePowerOfNodes(nodeMap, line.peak.time);
    if (name === "nodeMemory") line.gaps = job.gaps.filter(({ node }) => node === job.fullestNode);
    return line;
  });
  return [{ ...chart, subtitle: subtitleOf(chart, job), lines }];
}

function chartsOfComparison(chart) {
  return chart.series.map(([name, label]) => ({
    ...chart,
    height: 150,
    id: label ? `${chart.id}-${label}` : chart.id,
    title: label ? `${chart.title}, ${label}` : chart.title,
    lines: jobs
      .filter(({ series }) => name in series)
      .map((job) => ({ ...readLine(job, name), label: job.title, colour: job.colour })),
  }));
}

// Returns the titles of the charts that had nothing to show.
function addCharts(nodeMap) {
  const absent = [];
  const hasFullestNode = jobs.some(({ nodes, fullestNode }) => nodes > 1 && fullestNode);
  for (const chart of CHARTS.filter(({ id }) => id !== "node-memory" || hasFullestNode)) {
    const parts = isComparison ? chartsOfComparison(chart) : chartsOfJob(chart, jobs[0], nodeMap);
    const drawn = parts.filter(({ lines }) => lines.length > 0);
    for (const part of drawn) addLines(part);
    if (drawn.length === 0) absent.push(chart.title);
  }
  return absent;
}
