// Puts the charts on the page, and ties the findings to them.

const MOST_GAPS_NAMED = 6;
const MOST_LINKS = 8;

function describeGap({ step, node, from, extent }) {
  const what = {
    all: "no samples",
    some: "some samples were dropped",
    rest: `samples end at ${timeText(from)}`,
    latest: `no samples yet after ${timeText(from)}`,
  };
  return `Step ${step}${node ? ` on ${node}` : ""}: ${what[extent]}`;
}

// The key to the marks that run through a job's charts.
function describeEvents(job) {
  const { title, gaps, stalledAt, limitAt } = job;
  const more = gaps.length - MOST_GAPS_NAMED;
  const events = [
    ...gaps.slice(0, MOST_GAPS_NAMED).map((gap) => [symbol("hatching", "ink"), describeGap(gap)]),
    more > 0 && ["", "Further gaps are not listed"],
    stalledAt !== null && [symbol("moment", "alarm"), `Work stopped at ${timeText(stalledAt)}`],
    limitAt > 0 && limitAt < timeEnd && [symbol("limit", requestColour(job)), "Time limit"],
  ];
  return events
    .filter(Boolean)
    .map(([mark, text]) => entry(mark, isComparison ? `${title}. ` : "", text));
}

// Adds links under each finding to the tasks that it names. If the finding's text starts with a
// task, that task comes first.
function linkFindings({ map, reveal }) {
  const items = document.querySelectorAll(`[data-job="${map.job.index}"] .flag`);
  map.job.findings.forEach((finding, index) => {
    const leader = Number(items[index].querySelector("p").textContent.match(/^Task (\d+)/)?.[1]);
    const links = map.rows
      .filter((row) => row.findings.includes(finding))
      .sort((a, b) => (b.task === leader) - (a.task === leader))
      .slice(0, MOST_LINKS)
      .map((row) => link(row.name, () => reveal(row, LAYER_OF_FLAG[finding.name])));
    if (links.length) items[index].append(element("p", "links on-screen", "Show", ...links));
  });
}

function layOutPage() {
  layOutPanels();
  const strip = document.getElementById("strip");
  document.documentElement.style.scrollPaddingTop = `${strip.offsetHeight}px`;
}

function addAllCharts() {
  const mapsOf = (kind) => jobs.map((job) => readMap(job, kind)).filter(Boolean);
  const [taskMaps, nodeMaps] = [mapsOf("task"), mapsOf("node")];
  const labels = [...taskMaps, ...nodeMaps].flatMap(({ rows }) => rows.map(({ label }) => label));
  longestLabel = textWidth(highestItem(labels, ({ length }) => length) ?? "");

  addStrip();
  chartArea.append(
    Object.assign(element("div", "key", ...jobs.flatMap(describeEvents)), { id: "events" }),
  );
  if (!isComparison) addPrograms(jobs[0]);
  const addTasks = () => addHeatMaps(taskMaps).forEach(linkFindings);
  if (!isComparison) addTasks();
  const absent = addCharts(nodeMaps[0]);
  if (isComparison) addTasks();
  addHeatMaps(nodeMaps);

  const notes = [
    "A line is the mean, and its shaded band reaches from the lowest value to the peak.",
    "Upright dotted lines mark where steps start and end.",
    jobs.some(({ lacksShortSteps }) => lacksShortSteps) ? "The shortest steps are not drawn." : "",
    absent.length ? `Not recorded: ${absent.join(", ")}.` : "",
  ];
  chartArea.append(element("p", "notes", notes.join(" ")));
  layOutPage();
  onLayoutChange(layOutPage);
  addEventListener("beforeprint", hideCursor);
}

if (jobs.length > 0) addAllCharts();
