// Who to talk to: the users with most CPU-hours at stake, and those who leave most GPU-hours idle.
// The two are ranked apart, since a job can hold many GPUs on very few CPUs.

const MOST_GPU_CONVERSATIONS = 5;
// A user who keeps the GPUs less busy than this is named, even if no single job is flagged.
const LOW_GPU_EFFICIENCY = 0.5;
// A user whose waste is under this share of the worst user's is not worth a conversation.
const LEAST_SHARE_OF_WORST = 0.05;

// Those of `users` who waste enough by `cost`, the worst first.
function worthTalkingTo(users, cost) {
  const sorted = [...users].sort((a, b) => cost(b) - cost(a));
  return sorted.filter((user) => cost(user) >= LEAST_SHARE_OF_WORST * cost(sorted[0]));
}

function conversation(user, headline, remark, cause, job, findings, advice) {
  return element(
    "li",
    "flag",
    element("h3", "", `${nameText(user.name)}: ${headline}`, element("span", "hint", ` ${remark}`)),
    element("p", "", cause),
    element(
      "p",
      "hint",
      `The worst is ${jobName(job)}: ${jobFacts(job)}. ${evidenceText(findings)}`,
    ),
    element("p", "", advice ?? ""),
  );
}

// A user's flags, each with its CPU-hours at stake, the costliest first.
const causesOf = (user) => Object.entries(user.flagCosts).sort(([, a], [, b]) => b - a);

function cpuConversation(user) {
  const causes = causesOf(user);
  const reasons = causes.map(
    ([flag, cost]) =>
      `${flagTitle(flag)} (${counted(user.flags[flag], "job")}, ${amount(cost)} CPU-hours).`,
  );
  const job = jobOf(user.worst.cpu[0]);
  return conversation(
    user,
    `${amount(user.stake)} CPU-hours at stake`,
    `${share(user.stake / total.stake)} of all, in ${amount(user.flagged)} of ${counted(user.jobs, "job")}`,
    reasons.join(" "),
    job,
    job.findings,
    data.flags[causes[0]?.[0]]?.advice,
  );
}

function gpuConversation(user) {
  const { gpu } = user;
  const flagged = user.flags["idle-gpu"];
  const busy = bounded(gpu.measuredMayHoldMore, "at most", share(efficiency(gpu)));
  const job = jobOf(user.worst.gpu[0]);
  const isOnGpus = ({ flag }) => flag === "idle-gpu" || flag === "stall";
  return conversation(
    user,
    `${bounded(gpu.measuredMayHoldMore, "at least", amount(gpu.unused))} GPU-hours idle`,
    `${share(gpu.unused / total.gpu.unused)} of all that were idle, and ` +
      `${share(gpu.unused / total.gpu.held)} of all that were held`,
    (flagged ? `${flagTitle("idle-gpu")} (${counted(flagged, "job")}). ` : "") +
      `This user's GPUs were busy ${busy} of the time.`,
    job,
    job.findings.filter(isOnGpus),
    data.flags["idle-gpu"].advice,
  );
}

function idlesGpus({ gpu, flags }) {
  return gpu.unused > 0 && (flags["idle-gpu"] > 0 || efficiency(gpu) < LOW_GPU_EFFICIENCY);
}

// The green notice says that all is well, so it is shown only if no job can be missing and all use
// is known.
function nobody() {
  const isWhole = !mayLackJobs() && isMeasured(total.cpu) && isMeasured(total.gpu);
  return isWhole
    ? element("li", "good", "Nobody: no job was flagged.")
    : element(
        "li",
        "",
        "No job was flagged, but not all of the use is known. See the notes above.",
      );
}

function conversations() {
  if (total.jobs === 0) return "";
  const users = data.groups.user;
  const idlers = worthTalkingTo(users.filter(idlesGpus), ({ gpu }) => gpu.unused).slice(
    0,
    MOST_GPU_CONVERSATIONS,
  );
  const isSaidTwice = (user) => idlers.includes(user) && causesOf(user)[0]?.[0] === "idle-gpu";
  const flagged = users.filter((user) => user.flagCosts && !isSaidTwice(user));
  const onCpus = worthTalkingTo(flagged, ({ stake }) => stake).map(cpuConversation);
  const onGpus = idlers.map(gpuConversation);
  const list = (items) => element("ul", "notices", ...items);
  const hint =
    "CPU-hours at stake estimate what the flagged jobs' faults cost. A job's flags overlap.";
  const parts = [];
  if (onCpus.length) parts.push(element("p", "hint", hint), list(onCpus));
  if (onGpus.length)
    parts.push(element("p", "hint", "By the GPU-hours that they left idle:"), list(onGpus));
  return section("talk", "Who to talk to", "", ...(parts.length ? parts : [list([nobody()])]));
}
