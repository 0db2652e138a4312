// Jobs in words: what one held and used, and its findings with the costliest first.

const jobOf = (key) => data.jobs[key];
const flagTitle = (name) => data.flags[name]?.title ?? name;
const idleGpuHours = ({ gpu }) => (gpu.used === null ? null : Math.max(gpu.held - gpu.used, 0));

function jobName({ id, name }) {
  return `job ${id}${name ? ` (${name})` : ""}`;
}

// "7.5 of 256 CPU-hours used"
function useText(job, resource) {
  const { held, used, mayHoldMore } = job[resource];
  if (!(held > 0)) return null;
  const hours = `${bounded(mayHoldMore, "at least", amount(held))} ${HOURS[resource]}`;
  return used === null ? `${hours} held, use unknown` : `${amount(used)} of ${hours} used`;
}

function jobFacts(job) {
  return [
    useText(job, "cpu"),
    useText(job, "gpu"),
    job.share < 1 && `counting the ${share(job.share)} of its run within this period`,
    job.state !== "COMPLETED" && job.state,
    !job.hasProfile && "no profile",
  ]
    .filter(Boolean)
    .join("; ");
}

// The evidence of low-cpu ends with the job's CPU time, which jobFacts() has given in hours.
function evidenceText(findings) {
  const brief = ({ flag, evidence }) =>
    flag === "low-cpu" ? evidence.replace(/: .*/, ".") : evidence;
  return findings.map(brief).join(" ");
}

function jobItem(job, group) {
  const whose = job.user === group.name ? "" : ` of ${nameText(job.user)}`;
  return element(
    "li",
    "",
    element("strong", "", capital(jobName(job)) + whose),
    `: ${jobFacts(job) || "no figures"}. `,
    element("span", "hint", evidenceText(job.findings)),
  );
}

// What is shown when the row of a user, an account or a partition is opened.
function groupDetails(by, group) {
  const { cpu, gpu } = group.worst;
  const keys = [...new Set([...cpu, ...gpu])];
  const rest = group.jobs - keys.length;
  const where =
    by === "user" && group.name
      ? ` h5prof scan --user ${group.name} lists those with a profile.`
      : "";
  return [
    element("ul", "", ...keys.map((key) => jobItem(jobOf(key), group))),
    element(
      "p",
      "hint",
      rest > 0 ? `These are the costliest, with ${amount(rest)} more left out.${where}` : "",
    ),
  ];
}

// A row is a job, or an array with its worst job.
function jobsTable(id, title, hint, rows, figures) {
  const label = ({ job, array }) => (array ? `${array}_*` : job.id);
  const findings = ({ job }) => job.findings.map(({ flag }) => flag).join(", ") || null;
  const orUnknown = (text) => text ?? UNKNOWN;
  const columns = [
    { title: "Job", value: label, show: String, isText: true },
    { title: "User", value: ({ job }) => job.user, show: nameText, isText: true },
    ...figures,
    {
      title: "Duration",
      value: ({ job }) => job.seconds,
      show: (time) => (time === null ? UNKNOWN : timeText(time)),
    },
    { title: "Name", value: ({ job }) => job.name, show: orUnknown, isText: true, isProse: true },
    {
      title: "Flags, the costliest first",
      value: findings,
      show: orUnknown,
      isText: true,
      isProse: true,
    },
  ];
  const details = ({ job }) => [element("ul", "", jobItem(job, { name: job.user }))];
  return rows.length
    ? section(id, title, hint, sortableTable(title, columns, rows, { details }).box)
    : "";
}

function worstJobs() {
  const rows = data.ranking.map((entry) => ({ ...entry, job: jobOf(entry.job) }));
  const shown = rows.reduce((sum, { flagged }) => sum + flagged, 0);
  const hasArrays = rows.some(({ array }) => array);
  const hint =
    `${amount(shown)} of ${counted(total.flagged, "flagged job")}.` +
    (hasArrays ? " An array is one row, which is described by its worst job." : "");
  return jobsTable("jobs", "The worst jobs", hint, rows, [
    { title: "Flagged jobs", value: ({ flagged }) => (hasArrays ? flagged : null) },
    { title: "CPU-hours at stake", value: ({ stake }) => stake, isFirstSort: true },
  ]);
}

function idleGpuJobs() {
  const rows = total.worst.gpu.map((key) => ({ job: jobOf(key) }));
  const part = rows.reduce((sum, { job }) => sum + idleGpuHours(job), 0) / total.gpu.unused;
  const atLeast = (value, { job }) => bounded(job.gpu.mayHoldMore, "≥", amount(value));
  const hint = `${counted(rows.length, "job")}, with ${share(part)} of all idle GPU-hours.`;
  return jobsTable("gpu-jobs", "The jobs that left most GPU-hours idle", hint, rows, [
    {
      title: "GPU-hours idle",
      value: ({ job }) => idleGpuHours(job),
      show: atLeast,
      isFirstSort: true,
    },
    { title: "GPU-hours held", value: ({ job }) => job.gpu.held, show: atLeast },
  ]);
}
