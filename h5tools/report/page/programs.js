// When each program of a recorded command ran, in a lane of its own.

const PROGRAM_LANE = 18;

function addPrograms({ programs }) {
  if (programs.length === 0) return;
  const runsAt = ({ spans }, time) => spans.some(([start, end]) => start <= time && time <= end);

  function draw(plot) {
    const height = pixels(PROGRAM_LANE);
    programs.forEach(({ name, spans }, lane) => {
      const top = plot.bbox.top + lane * height;
      for (const [start, end] of spans) {
        if (end <= view.from || start >= view.to) continue;
        const left = xOf(plot, Math.max(start, view.from));
        const width = Math.max(1, xOf(plot, Math.min(end, view.to)) - left);
        drawBox(plot, `${colour("green")}50`, left, top, width, 0.85 * height);
      }
      drawText(plot, name, plot.bbox.left + pixels(4), top + 0.45 * height, "ink");
    });
  }

  function read() {
    if (cursor.time === null) return [];
    const names = programs.filter((program) => runsAt(program, cursor.time)).map(({ name }) => name);
    return [entry(names.join(", "))];
  }

  addPanel({
    id: "programs",
    title: "Programs",
    subtitle: "when each ran, the costliest first",
    options: { scale: { range: [0, 1] }, axis: { splits: () => [] } },
    prepare: () => ({ height: programs.length * PROGRAM_LANE + 2 }),
    draw,
    read,
  });
}
