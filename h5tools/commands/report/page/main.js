if (job.duration) {
  addSteps();
  if (job.heatMap) addHeatMap(job.heatMap);
  const absent = [];
  for (const chart of CHARTS) {
    const series = chart.series.filter(([name]) => name in job.series);
    if (series.length) addLines({ ...chart, series });
    else absent.push(chart.title);
  }
  const notes = [
    "A line is the mean, and its shaded band reaches from the lowest value to the peak.",
    "Dashed lines mark where steps start and end.",
  ];
  if (absent.length) notes.push(`Not recorded: ${absent.join(", ")}.`);
  document.getElementById("charts").append(element("p", "notes", notes.join(" ")));
  zoomOut();
  addEventListener("resize", () => zoomTo(view.from, view.to));
}
