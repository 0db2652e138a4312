// The top of the page: its title, its totals, and what a reader must know before trusting them.

function heading() {
  const whose = `${data.hasChosenJobs ? "Chosen jobs" : "Jobs"}${data.user ? ` of ${data.user}` : ""}`;
  const period = data.span ? `, ${periodText(data.span, true)}` : "";
  return element("header", "", element("h1", "", data.title), element("p", "", whose + period));
}

function figure(name, value, remark) {
  return element(
    "div",
    value === UNKNOWN ? "absent" : "",
    element("dt", "", name),
    element("dd", "", value),
    element("dd", "", remark),
  );
}

// The efficiency compares the hours used with the hours held by those same jobs, not by all jobs.
function resourceFigure(name, use) {
  if (use.held === null) return figure(name, UNKNOWN, total.jobs > 0 ? "needs accounting" : "");
  const held = bounded(use.mayHoldMore, "at least", amount(use.held));
  if (use.used === null) return figure(name, held, use.held > 0 ? "use not measured" : "");
  const measured = bounded(use.measuredMayHoldMore, "at least", amount(use.measured));
  const scope =
    amount(use.measured) === amount(use.held) ? "" : ` of the ${measured} whose use is known`;
  const rate = bounded(use.measuredMayHoldMore, "at most", share(efficiency(use)));
  return figure(name, held, `${amount(use.used)} used${scope}, efficiency ${rate}`);
}

function endingFigure(name, kind) {
  if (!knowsStates(total)) return figure(name, UNKNOWN, total.jobs > 0 ? "needs accounting" : "");
  const { jobs, cpu, gpu } = kindOf(total, kind);
  const part = jobs > 0 && total.cpu.held > 0 ? `, ${share(cpu / total.cpu.held)} of all held` : "";
  const gpus = gpu > 0 ? `, and ${amount(gpu)} GPU-hours` : "";
  const hours = bounded(kindOf(total, "withoutState").jobs > 0, "at least", amount(cpu));
  return figure(name, hours, `in ${counted(jobs, "job")}${part}${gpus}`);
}

function figures() {
  return element(
    "dl",
    "figures",
    figure("Jobs", amount(total.jobs), `by ${counted(data.groups.user.length, "user")}`),
    resourceFigure("CPU-hours held", total.cpu),
    resourceFigure("GPU-hours held", total.gpu),
    resourceFigure("Memory, GiB-hours held", total.memory),
    figure(
      "CPU-hours at stake",
      amount(total.stake),
      `in ${counted(total.flagged, "flagged job")}`,
    ),
    endingFigure("CPU-hours failed", "failed"),
    endingFigure("CPU-hours timed out", "timedOut"),
  );
}

const unmeasured = (use) => (use.held ?? 0) - (use.measured ?? 0);
const isMeasured = (use) => unmeasured(use) <= use.held * 0.001;
const mayLackJobs = () => data.unlisted !== null && !data.hasChosenJobs;

// A sentence for the jobs of a kind, if there are any.
function aboutJobs(kind, words) {
  const sums = kindOf(total, kind);
  return sums.jobs > 0 && words(sums);
}

function caveats() {
  const lacking =
    mayLackJobs() &&
    (data.unlisted.first === data.span.first && !total.kinds.withoutProfile
      ? "This may be only a part of the cluster: jobs without a profile are not counted"
      : `Jobs without a profile may be missing for ${periodText(data.unlisted)}`) +
      ", since Slurm's accounting has not listed them. Make the page with --sacct to count them.";
  const drawn = (Object.values(data.chart)[0] ?? []).reduce((sum, { cpu }) => sum + cpu.held, 0);
  const lines = [
    total.jobs === 0 && "No job was found.",
    lacking,
    aboutJobs(
      "withoutProfile",
      ({ jobs, cpu }) =>
        `No readable profile: ${amount(jobs)} of ${counted(total.jobs, "job")}` +
        (total.cpu.held > 0 ? `, with ${share(cpu / total.cpu.held)} of the CPU-hours held` : "") +
        ". They are counted from accounting, which tells neither their GPUs' use nor most faults.",
    ),
    aboutJobs(
      "incomplete",
      ({ jobs }) =>
        `${counted(jobs, "job")} had not ended, or lacked samples, when last read. ` +
        "Only what was measured counts as used.",
    ),
    aboutJobs(
      "withoutAllocation",
      ({ jobs }) =>
        `Slurm's accounting was not at hand for ${counted(jobs, "job")}. Such a job held at ` +
        "least what its samples show, and perhaps more.",
    ),
    ...Object.entries(HOURS).map(
      ([resource, hours]) =>
        !isMeasured(total[resource]) &&
        `${amount(unmeasured(total[resource]))} ${hours} were held by jobs whose use of them is ` +
          "unknown. Efficiency leaves those jobs out.",
    ),
    aboutJobs(
      "partlyOutside",
      ({ jobs }) =>
        `${counted(jobs, "job")} also ran before or after this period. Only the hours within it count.`,
    ),
    total.cpu.held - drawn > total.cpu.held * 0.001 &&
      `${amount(total.cpu.held - drawn)} CPU-hours are of jobs with no date, and are not drawn.`,
  ];
  const list = element(
    "ul",
    "notices",
    ...lines.filter(Boolean).map((line) => element("li", "", line)),
  );
  list.id = "caveats";
  return list;
}
