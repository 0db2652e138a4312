// The page for management: totals, who to talk to, use over time, and the tables behind them.

// Up to this many rows can be seen at a glance, and need no search box.
const FEW_ROWS = 10;

function resourceColumns(resource, name) {
  // A cluster without GPUs gets no columns for them.
  const of = (value) => (row) => (total[resource].held > 0 ? value(row[resource]) : null);
  const bound = (flag, sign, text) => (value, row) =>
    bounded(row[resource][flag], sign, text(value));
  return {
    held: {
      title: `${name} held`,
      value: of(({ held }) => held),
      show: bound("mayHoldMore", "≥", amount),
    },
    used: { title: `${name} used`, value: of(({ used }) => used) },
    idle: {
      title: `${name} idle`,
      value: of(({ unused }) => unused),
      show: bound("measuredMayHoldMore", "≥", amount),
    },
    efficiency: {
      title: `${resource === "memory" ? "Memory" : resource.toUpperCase()} efficiency`,
      value: of(efficiency),
      show: bound("measuredMayHoldMore", "≤", share),
    },
  };
}

function groups(by) {
  const rows = data.groups[by];
  if (rows.every(({ name }) => name === null)) return "";
  const [cpu, gpu] = Object.entries(HOURS).map((names) => resourceColumns(...names));
  const memory = resourceColumns("memory", "GiB-hours");
  const hoursOf = (kind) => (row) =>
    total.kinds[kind] && knowsStates(row) ? kindOf(row, kind).cpu : null;
  const unprofiled = (row) =>
    total.kinds.withoutProfile ? kindOf(row, "withoutProfile").jobs : null;
  const columns = [
    { title: capital(by), value: ({ name }) => name, show: nameText, isText: true },
    { title: "Jobs", value: ({ jobs }) => jobs },
    { title: "Flagged", value: ({ flagged }) => flagged },
    { title: "CPU-hours at stake", value: ({ stake }) => stake, isFirstSort: true },
    ...[
      cpu.held,
      cpu.used,
      cpu.efficiency,
      gpu.held,
      gpu.idle,
      gpu.efficiency,
      memory.held,
      memory.efficiency,
    ],
    { title: "CPU-hours failed", value: hoursOf("failed") },
    { title: "CPU-hours timed out", value: hoursOf("timedOut") },
    { title: "Jobs with no profile", value: unprofiled },
  ];
  const title = `${capital(by)}s`;
  const { box, entries } = sortableTable(title, columns, rows, {
    footer: { ...total, name: "Total" },
    details: (row) => groupDetails(by, row),
  });
  const hint =
    by === groupings[0]
      ? "A name opens to its jobs. Efficiency is of the jobs whose use is known."
      : "";
  return section(`${by}s`, title, hint, rows.length > FEW_ROWS ? searchBox(by, entries) : "", box);
}

function flags() {
  const rows = Object.entries(total.flags).map(([name, jobs]) => ({
    name,
    jobs,
    ...data.flags[name],
  }));
  if (rows.length === 0) return "";
  const columns = [
    { title: "Flag", value: ({ name }) => name, show: String, isText: true },
    { title: "Jobs", value: ({ jobs }) => jobs, isFirstSort: true },
    {
      title: "What it means",
      value: ({ title }) => title,
      show: String,
      isText: true,
      isProse: true,
    },
    {
      title: "What to do",
      value: ({ advice }) => advice,
      show: String,
      isText: true,
      isProse: true,
    },
  ];
  rows.sort((a, b) => b.jobs - a.jobs);
  return section("flags", "What was flagged", "", sortableTable("Flags", columns, rows).box);
}

// The table that --by names comes first.
const groupings = [...new Set([data.by, "user", "account", "partition"])].filter(
  (by) => by !== "job",
);
document
  .querySelector("main")
  .append(
    heading(),
    figures(),
    caveats(),
    conversations(),
    overTime(),
    ...groupings.map(groups),
    worstJobs(),
    idleGpuJobs(),
    flags(),
  );
