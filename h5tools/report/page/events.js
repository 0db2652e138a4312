// The moments of a job that are marked in each of its charts.

// The lines are left out if so many are in view that they would hide the data.
function drawStepEdges(plot, job) {
  const margin = viewLength() / 200;
  const edges = [...new Set(job.steps.flatMap(({ start, end }) => [start, end]))].filter(
    (time) => time > view.from + margin && time < view.to - margin,
  );
  if (edges.length <= plot.width / 20)
    for (const time of edges) drawMoment(plot, time, "soft", [3, 4]);
}

// What a job held is drawn in the colour of text, or in a comparison, in the job's own colour.
const requestColour = (job) => (isComparison ? job.colour : "ink");
const drawTimeLimit = (plot, job) => drawMoment(plot, job.limitAt, requestColour(job), [8, 4]);

// The moments that matter in every chart of a job.
function drawEvents(plot, job) {
  drawStepEdges(plot, job);
  for (const { from, extent } of job.gaps) if (extent === "rest") drawMoment(plot, from, "ink");
  drawMoment(plot, job.stalledAt, "alarm");
  drawTimeLimit(plot, job);
}
