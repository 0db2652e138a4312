// The page for management: totals, use over time, who to talk to, and the tables behind them.

const data = pageData();
const { total } = data;

function section(id, title, hint, ...children) {
  const node = element("section", "", element("h2", "", title));
  node.id = id;
  if (hint) node.append(element("p", "hint", hint));
  node.append(...children);
  return node;
}

function heading() {
  const dateText = (date) => date.slice(0, 16).replace("T00:00", "").replace("T", " ");
  const { bars } = data.time;
  const limits = [
    data.since && `on or after ${dateText(data.since)}`,
    data.until && `before ${dateText(data.until)}`,
  ].filter(Boolean);
  const whose = `${data.hasChosenJobs ? "Chosen jobs" : "Jobs"}${data.user ? ` of ${data.user}` : ""}`;
  let period = "";
  if (limits.length) period = ` that ended ${limits.join(" and ")}`;
  else if (bars.length) period = ` from ${barLabel(bars[0])} to ${barLabel(bars.at(-1))}`;
  return element("header", "", element("h1", "", "Cluster use"), element("p", "", whose + period));
}

function figures() {
  const figure = (name, value, remark) =>
    element(
      "div",
      value === UNKNOWN ? "absent" : "",
      element("dt", "", name),
      element("dd", "", value),
      element("dd", "", remark),
    );
  const resource = (name, held, used, efficiency) => {
    if (held === null) return figure(name, UNKNOWN, total.jobs > 0 ? "needs accounting" : "");
    if (used === null) return figure(name, amount(held), held > 0 ? "use not measured" : "");
    const scope = Math.abs(used / held - efficiency) > 0.005 ? " where both are known" : "";
    return figure(name, amount(held), `${amount(used)} used, efficiency ${share(efficiency)}${scope}`);
  };
  const users = counted(data.users.length, "user");
  return element(
    "dl",
    "figures",
    figure("Jobs", amount(total.jobs), `by ${users}`),
    resource("CPU-hours held", total.cpu_hours_held, total.cpu_hours_used, total.cpu_efficiency),
    figure(
      "CPU-hours at stake",
      amount(total.cpu_hours_at_stake),
      `in ${counted(total.flagged, "flagged job")}`,
    ),
    resource("GPU-hours held", total.gpu_hours_held, total.gpu_hours_used, total.gpu_efficiency),
    resource(
      "Memory requested, GiB-hours",
      total.memory_gib_hours_requested,
      total.memory_gib_hours_used,
      total.memory_efficiency,
    ),
  );
}

function caveats() {
  const lines = [
    total.jobs === 0 && "No job was found.",
    data.incomplete > 0 &&
      `${counted(data.incomplete, "job")} had not ended, or lacked samples, when last read. ` +
        "Only what was measured counts as used.",
    data.withoutAllocation > 0 &&
      `Slurm's accounting was not at hand for ${counted(data.withoutAllocation, "job")}. Such a job ` +
        "may have held more CPUs than its steps show, and what else it asked for is unknown.",
    data.unmeasured > total.cpu_hours_held * 0.001 &&
      `${amount(data.unmeasured)} CPU-hours were held by jobs whose use is unknown. ` +
        "Efficiency leaves those jobs out.",
  ];
  return element("ul", "notices", ...lines.filter(Boolean).map((line) => element("li", "", line)));
}

function overTime() {
  if (!data.time.bars.some((bar) => barHeight(bar) > 0)) return "";
  const hint =
    `CPU-hours in each ${data.time.unit}, with each job spread evenly over its run.` +
    (data.since ? " What ran before the period is in the totals, but is not drawn." : "");
  return section("time", "Use and waste over time", hint, ...timeChart(data.time));
}

function conversation(user) {
  const { worst } = user;
  const part = share(user.cpu_hours_at_stake / total.cpu_hours_at_stake);
  const reasons = [...user.flags]
    .sort((a, b) => b.jobs - a.jobs)
    .map(({ title, jobs }) => `${title} (${counted(jobs, "job")}).`);
  return element(
    "li",
    "flag",
    element(
      "h3",
      "",
      `${user.name}: ${amount(user.cpu_hours_at_stake)} CPU-hours at stake`,
      element(
        "span",
        "hint",
        ` ${part} of all, in ${amount(user.flagged)} of ${counted(user.jobs, "job")}`,
      ),
    ),
    element("p", "", reasons.join(" ")),
    element(
      "p",
      "hint",
      `The worst is job ${worst.job}. ${worst.findings[0].evidence} ${worst.findings[0].advice}`,
    ),
  );
}

function conversations() {
  if (total.jobs === 0) return "";
  const items = data.conversations.map(conversation);
  if (items.length === 0) items.push(element("li", "good", "Nobody: no job was flagged."));
  const hint = "CPU-hours at stake estimate what the flagged jobs' faults cost.";
  return section("talk", "Who to talk to", hint, element("ul", "notices", ...items));
}

const text = (value) => value ?? "(unknown)";
const STAKE = { title: "CPU-hours at stake", key: "cpu_hours_at_stake" };

function groups(by) {
  const rows = data[`${by}s`];
  if (rows.every(({ name }) => name === null)) return "";
  const title = by[0].toUpperCase() + by.slice(1);
  const columns = [
    { title, key: "name", show: text, isText: true },
    { title: "Jobs", key: "jobs" },
    { title: "Flagged", key: "flagged" },
    STAKE,
    { title: "CPU-hours held", key: "cpu_hours_held" },
    { title: "CPU-hours used", key: "cpu_hours_used" },
    { title: "CPU efficiency", key: "cpu_efficiency", show: share },
    { title: "GPU-hours held", key: "gpu_hours_held" },
    { title: "GPU-hours used", key: "gpu_hours_used" },
    { title: "GPU efficiency", key: "gpu_efficiency", show: share },
    { title: "GiB-hours requested", key: "memory_gib_hours_requested" },
    { title: "GiB-hours used", key: "memory_gib_hours_used" },
    { title: "Memory efficiency", key: "memory_efficiency", show: share },
  ];
  const table = sortableTable(columns, rows, data.top, { ...total, name: "Total" });
  return section(`${by}s`, `${title}s`, "", ...table);
}

function worstJobs() {
  if (data.jobs.length === 0) return "";
  const columns = [
    { title: "Job", key: "job", show: (id, { jobs }) => (jobs > 1 ? `${id}_*` : `${id}`), isText: true },
    { title: "User", key: "user", show: text, isText: true },
    { title: "Name", key: "name", show: (name) => name ?? UNKNOWN, isText: true, isProse: true },
    { title: "Jobs", key: "jobs" },
    { title: "Duration", key: "duration_seconds", show: timeText },
    STAKE,
    { title: "Flags", key: "flags", show: text, isText: true, isProse: true },
  ];
  const hint = "An array is one row, with the duration of its worst job.";
  return section("jobs", "The worst jobs", hint, ...sortableTable(columns, data.jobs, Infinity));
}

function flags() {
  if (data.flags.length === 0) return "";
  const columns = [
    { title: "Flag", key: "name", show: text, isText: true },
    { title: "Jobs", key: "jobs" },
    { title: "What it means", key: "title", show: text, isText: true, isProse: true },
    { title: "What to do", key: "advice", show: text, isText: true, isProse: true },
  ];
  data.flags.sort((a, b) => b.jobs - a.jobs);
  return section("flags", "What was flagged", "", ...sortableTable(columns, data.flags, Infinity));
}

// The table that --by names comes first.
const groupings = [...new Set([data.by, "user", "account", "partition"])].filter((by) => by !== "job");
document
  .querySelector("main")
  .append(
    heading(),
    figures(),
    caveats(),
    overTime(),
    conversations(),
    ...groupings.map(groups),
    worstJobs(),
    flags(),
  );
