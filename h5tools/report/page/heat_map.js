// A heat map of tasks or nodes over time. If there are too many rows to see, the map starts with
// bands, each of which stands for several rows. Choosing a band, searching, or following a
// finding's link opens a window of single rows. The chosen row gets charts of its own.

const TALLEST_MAP = 400;
const THINNEST_ROW = 4;
const TALLEST_ROW = 18;
const NARROWEST_CELL = 7;
const ROWS_IN_WINDOW = 22;
const CURVE_HEIGHT = 72;

// Names of nodes differ at their ends, so one that does not fit the axis is cut at the front.
function fitLabel(label) {
  const fits = (text) => textWidth(text) <= axisWidth() - 8;
  if (fits(label)) return label;
  let rest = label;
  while (rest && !fits(`…${rest}`)) rest = rest.slice(1);
  return `…${rest}`;
}

// A chart for each layer of one row. Returns the panels.
function addCurves(map, row, parent) {
  const drawn = map.layers.filter((name) => !LAYERS[name].isPeaksOf);
  return drawn.map((name) => {
    const { label, unit, what, peaks = name, combine } = LAYERS[name];
    const { job, columns } = map;
    const mean = row.values(name);
    const line = { job, columns, label: "", colour: job.colour, gaps: gapsOf(map, row) };
    const eachColumn = `${combine === highest ? "peak" : "mean"} of each ${timeText(columns.width)}`;
    return addLines(
      {
        id: `${parent.id}-${name}`,
        title: label,
        subtitle: columns.width > 1 ? `${what}, ${eachColumn}` : what,
        unit,
        height: CURVE_HEIGHT,
        hugsValues: name === "power",
        lines: [{ ...line, low: mean, mean, high: row.values(peaks), totals: row.totals(name) }],
      },
      parent,
    );
  });
}

// The box under a map that holds the curves of its chosen row.
function createDetails(map, id, onClose) {
  const box = Object.assign(element("section", "details"), { id, hidden: true });
  let curves = [];
  function show(row) {
    for (const curve of curves) curve.remove();
    box.hidden = !row;
    if (!row) return;
    const name = map.kind === "task" ? row.fullName.replace(/^t/, "T") : `Node ${row.name}`;
    box.replaceChildren(
      element("div", "heading", element("h2", "", name), button("Close", onClose)),
    );
    curves = addCurves(map, row, box);
  }
  return { box, show };
}

function createSearch(map, showResult) {
  const placeholder = map.kind === "task" ? "Find a task or node" : "Find a node";
  const input = Object.assign(element("input", ""), { type: "search", placeholder });
  const answer = Object.assign(element("span", "answer"), { role: "status" });
  const absence =
    map.rows.length < map.rowCount
      ? `Not among the ${countText(map.rows.length)} rows of this page. Report on its node with -N.`
      : "Not found.";
  input.ariaLabel = placeholder;
  input.addEventListener("input", () => answer.replaceChildren());
  input.addEventListener("keydown", ({ key }) => {
    if (key !== "Enter" || !input.value.trim()) return;
    const found = findRow(map, input.value);
    if (!found.row) answer.textContent = absence;
    showResult(found);
  });
  return element("span", "controls", input, answer);
}

// `group` holds the chosen layer and the colour scale, which the maps of a comparison share.
function addHeatMap(map, group) {
  const { job, kind, rows, bands } = map;
  const id = isComparison ? `${kind}s-${job.index}` : `${kind}s`;
  const details = createDetails(map, `${id}-chosen`, () => {
    chooseRow(null);
    panel.plot.over.focus({ preventScroll: true });
  });
  let windowStart = null; // The place of the window's first row, or null for the whole map.
  let chosen = null;
  let shown, runs, cells, rowHeight;

  const layerName = () => (map.layers.includes(group.layerName) ? group.layerName : map.layers[0]);
  const showsBands = () => bands.length > 0 && windowStart === null;
  const isMarked = (row) => row.findings.some(({ name }) => LAYER_OF_FLAG[name] === layerName());
  const indexAtCursor = () => Math.min(shown.length - 1, Math.floor(cursor.depth * shown.length));
  const depthOf = (index) => (index + 0.5) / shown.length;

  function prepare() {
    choices.forEach((choice, index) => (choice.ariaPressed = map.layers[index] === layerName()));
    windowControls.hidden = windowStart === null;
    const whole = [...(bands.length ? bands : rows), ...map.lostRows];
    shown = windowStart === null ? whole : rows.slice(windowStart, windowStart + ROWS_IN_WINDOW);
    const columns = showsBands() ? map.bandColumns : map.columns;
    runs = cutIntoRuns(columns, view, job.duration, plotWidth() / NARROWEST_CELL);
    cells = shown.map((row) =>
      overRuns(row.values(layerName()), runs, LAYERS[layerName()].combine),
    );
    rowHeight = clamp(Math.floor(group.tallest / shown.length), THINNEST_ROW, TALLEST_ROW);
    return { height: shown.length * rowHeight + FONT_SIZE / 2 };
  }

  function draw(plot) {
    const { bbox } = plot;
    const palette = heatPalette();
    const { bottom, top } = group.scale(layerName());
    const edges = runs.map(({ from, to }) => [xOf(plot, from), xOf(plot, to)]);
    const level = (index) => Math.round(bbox.top + (index * bbox.height) / shown.length);
    shown.forEach((row, index) => {
      const y = level(index);
      const height = level(index + 1) - y - (rowHeight >= 10 ? Math.round(pixels(1)) : 0);
      for (const gap of gapsOf(map, row)) drawHatching(plot, gap, y, height, "ink");
      cells[index].forEach((value, run) => {
        if (Number.isNaN(value)) return;
        const fill = palette[Math.round(100 * clamp((value - bottom) / (top - bottom), 0, 1))];
        drawBox(plot, fill, edges[run][0], y, edges[run][1] - edges[run][0], height);
      });
      if (isMarked(row))
        drawPointer(plot, bbox.left + bbox.width + pixels(4), y + height / 2, "alarm", 90);
    });
    drawEvents(plot, job);
    const index = shown.findIndex((row) => row === chosen || row.members?.includes(chosen));
    if (index >= 0)
      withStyle(plot, { strokeStyle: colour("blue"), lineWidth: pixels(2) }, (ctx) =>
        ctx.strokeRect(bbox.left, level(index), bbox.width, level(index + 1) - level(index)),
      );
  }

  const highestOf = remembered((name) => describeHighest(map, name));
  const rowCursor = element("div", "row-cursor");

  function read() {
    rowCursor.hidden = cursor.panel?.id !== id;
    if (rowCursor.hidden) return [element("span", "hint", highestOf(layerName()))];
    const index = indexAtCursor();
    const row = shown[index];
    rowCursor.style.top = `${(100 * index) / shown.length}%`;
    rowCursor.style.height = `${100 / shown.length}%`;
    const run = runAt(runs, cursor.time);
    const value = cells[index][run];
    // In a row of several steps, the step depends on the time.
    const changesStep = kind === "task" && row.task !== undefined && row.step === undefined;
    const step = changesStep && stepsAt(job, cursor.time).find(({ lane }) => lane === row.lane);
    const isMissing = gapsOf(map, row).some(
      ({ from, to }) => from <= cursor.time && cursor.time <= to,
    );
    const absence = isMissing ? "samples missing" : "no sample";
    return [
      `${step ? `step ${step.name}, ` : ""}${row.fullName}${run < 0 ? "" : `, ${spanText(runs[run])}`}: `,
      strong(Number.isFinite(value) ? withUnit(value, LAYERS[layerName()].unit) : absence),
    ];
  }

  function moveWindow(start) {
    windowStart = start === null ? null : clamp(start, 0, rows.length - ROWS_IN_WINDOW);
    panel.refresh();
  }

  function chooseRow(row) {
    chosen = row;
    details.show(row);
    const needsWindow = row && bands.length > 0 && !shown.includes(row);
    moveWindow(needsWindow ? row.place - ROWS_IN_WINDOW / 2 : windowStart);
    if (row) moveCursor({ depth: depthOf(shown.indexOf(row)) });
  }

  // A search that finds nothing closes the previous result, which could be mistaken for its answer.
  function showFound({ row, step }) {
    chooseRow(row);
    if (!row) return;
    // The row's curves would be those of other steps, or blank, if its step were out of view.
    const own = job.steps.find(({ name }) => name === row.step);
    if (step) zoomTo(step.start, step.end);
    else if (own && (own.end <= view.from || own.start >= view.to)) zoomOut();
    details.box.scrollIntoView({ block: "nearest" });
  }

  // A band opens at the row that gave it its colour.
  function choose() {
    const before = { chosen, windowStart };
    const row = shown[indexAtCursor()];
    const column = Math.floor(cursor.time / map.columns.width);
    const valueOf = (member) => member.values(layerName())[column] || 0;
    const target = row.members ? highestItem(row.members, valueOf) : row;
    if (target && !target.gap) chooseRow(target);
    return () => {
      chooseRow(before.chosen);
      moveWindow(before.windowStart);
    };
  }

  function stepRow(count) {
    const index = indexAtCursor() + count;
    if (windowStart !== null && !shown[index]) moveWindow(windowStart + count);
    else moveCursor({ depth: depthOf(clamp(index, 0, shown.length - 1)) });
  }

  const choices = map.layers.map((name) =>
    button(LAYERS[name].label, () => group.chooseLayer(name)),
  );
  const windowControls = element(
    "span",
    "controls",
    button("Previous", () => moveWindow(windowStart - ROWS_IN_WINDOW)),
    button("Next", () => moveWindow(windowStart + ROWS_IN_WINDOW)),
    button(`All ${kind}s`, () => moveWindow(null)),
  );

  function key() {
    const offer = showsBands() ? `a band for its ${kind}s` : "a row for its own curves";
    return [
      describeHeatScale(group.scale(layerName()), layerName(), cells),
      shown.some(isMarked) && entry(symbol("mark", "alarm"), "named in a finding"),
      showsBands() && entry(`A band shows the highest of ${countText(map.rowsPerBand)} ${kind}s`),
      element("span", "entry on-screen", `Choose ${offer}`),
      shown.some((row) => gapsOf(map, row).length > 0) &&
        entry(symbol("hatching", "ink"), "samples missing"),
    ].filter(Boolean);
  }

  function labelledRows() {
    const stride = [1, 2, 5, 10].find((count) => count * rowHeight >= (count > 1 ? 20 : 12));
    return shown.map((_, index) => index + 0.5).filter((_, index) => index % stride === 0);
  }

  const panel = addPanel({
    id,
    title: kind === "task" ? "Tasks" : "Nodes",
    subtitle: isComparison ? `of ${job.title}` : "",
    controls: [
      element("span", "controls", ...choices),
      createSearch(map, showFound),
      windowControls,
    ],
    options: {
      headroom: FONT_SIZE / 2,
      scale: { dir: -1, range: () => [0, shown.length] },
      axis: {
        splits: labelledRows,
        values: (_, places) => places.map((place) => fitLabel(shown[Math.floor(place)].label)),
      },
    },
    keys: {
      ArrowUp: () => stepRow(-1),
      ArrowDown: () => stepRow(1),
      PageUp: () => stepRow(-ROWS_IN_WINDOW),
      PageDown: () => stepRow(ROWS_IN_WINDOW),
      Enter: choose,
    },
    ...{ prepare, draw, read, key, choose },
  });
  panel.plot.over.append(rowCursor);
  panel.section.classList.add("map");
  panel.section.after(details.box);

  function reveal(row, wantedLayer) {
    group.chooseLayer(wantedLayer);
    chooseRow(row);
    panel.section.scrollIntoView();
    panel.plot.over.focus({ preventScroll: true });
    moveCursor({ panel, time: timeOrMiddle() });
  }
  return { map, reveal };
}

// The maps of one kind, one for each job that has it. Returns what addHeatMap() gives for each.
function addHeatMaps(maps) {
  const group = {
    layerName: maps[0]?.layers[0],
    tallest: isComparison ? TALLEST_MAP / 2 : TALLEST_MAP,
    scale: remembered((name) =>
      fitHeatScale(
        maps.filter(({ layers }) => layers.includes(name)),
        name,
      ),
    ),
    chooseLayer(name) {
      group.layerName = name;
      for (const panel of panels) panel.refresh();
    },
  };
  return maps.map((map) => addHeatMap(map, group));
}
