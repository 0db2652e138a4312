// The controls of a plot: which columns it shows, which is the horizontal axis, and which other
// tables are overlaid.

// Slurm's time columns, in seconds. EpochTime comes first, since it is the same clock on every
// node.
const SLURM_TIMES = ["EpochTime", "ElapsedTime"];
const USUAL_COLUMNS = ["CPUUtilization", "RSS"];
const MOST_PEERS_LISTED = 200;
const ROW_NUMBER = -1;

function removePanels() {
  hideCursor();
  for (const panel of panels) panel.remove();
}

function checkbox(label, isChecked, onChange) {
  const box = Object.assign(element("input", ""), { type: "checkbox", checked: isChecked });
  box.addEventListener("change", () => onChange(box.checked));
  return element("label", "", box, ` ${label}`);
}

// Returns a function that labels a path by the components in which these paths differ, and always
// by its last component.
function labelsAmong(paths) {
  const lists = paths.map((path) => path.split("/"));
  const differs = lists[0].map((part, index) => lists.some((other) => other[index] !== part));
  return (path) => {
    const parts = path.split("/");
    const last = parts.length - 1;
    // A bare number needs the word before it, as in Tasks/3.
    const counts = (index) => differs[index] || index === last;
    const isShown = (index) =>
      counts(index) || (counts(index + 1) && /^\d+$/.test(parts[index + 1]));
    return parts.filter((_, index) => index > 0 && isShown(index)).join("/");
  };
}

// Sets the shared axis. If its values lie far from 0, as a clock's do, it counts from the first.
function fitTimeLine(name, tables) {
  const least = lowest(tables.map(({ x }) => x[0] ?? NaN));
  const most = highest(tables.map(({ x }) => x.at(-1) ?? NaN));
  const isSeconds = SLURM_TIMES.includes(name);
  const isFar = name === "EpochTime" || (least < most && isFarFromZero(least, most));
  const origin = isFar ? least : 0;
  for (const { x } of tables) x.forEach((value, row) => (x[row] = value - origin));
  const start = least - origin || 0;
  const end = most > least ? most - origin : start + Math.max(1, Math.abs(start));
  if (isSeconds) setTimeLine({ start, end });
  else {
    const ticks = roundTicks.filter((tick) => name !== "row" || tick >= 1);
    const shortestView = (4 * (end - start)) / highest(tables.map(({ x }) => x.length));
    setTimeLine({ start, end, shortestView, ticks, text: axisText });
  }
  const date = new Date(1000 * origin).toJSON()?.slice(0, 19).replace("T", " ");
  const since = name === "EpochTime" && date ? `${date} UTC` : originText(origin);
  return {
    subtitle: `by ${name}${isFar ? `, since ${since}` : ""}`,
    placeText: isSeconds ? timeText : plottedText,
  };
}

function makePlot(reader, slice, { columns }) {
  const numbers = [...columns.keys()].filter((index) => columns[index].isNumber);
  if (numbers.length === 0) return notices(notice("", "This table has no numbers to plot."));
  const named = (name) => numbers.find((index) => columns[index].name === name);
  const anyTime = numbers.find((index) => /^time(stamp)?$/i.test(columns[index].name));
  let along = [...SLURM_TIMES.map(named), anyTime, ROW_NUMBER].find((index) => index !== undefined);
  const usual = USUAL_COLUMNS.map(named).filter((index) => index !== undefined);
  const isValue = (index) => index !== along && !SLURM_TIMES.includes(columns[index].name);
  const chosen = new Set(usual.length ? usual : [numbers.find(isValue) ?? numbers[0]]);
  const overlaid = new Set();
  const status = notices();
  let latest;

  async function redraw() {
    const turn = (latest = {});
    const [paths, indices] = [[slice.path, ...overlaid], numbers.filter((i) => chosen.has(i))];
    const labelOf = labelsAmong(paths);
    const [tables, failures] = [[], []];
    area.ariaBusy = true;
    for (const path of paths) {
      await reader.ask("readCurves", { ...slice, path }, along, indices).then(
        (table) => tables.push({ ...table, label: labelOf(path) }),
        ({ message }) => failures.push(failureNotice(`${path} is not plotted`, message)),
      );
      if (turn !== latest || !area.isConnected) return;
    }
    area.ariaBusy = false;
    status.replaceChildren(...failures);
    removePanels();
    if (tables.length === 0) return;
    const axis = fitTimeLine(columns[along]?.name ?? "row", tables);
    longestLabel = textWidth("-0.00000e+000");
    indices.forEach((index, place) => {
      const curves = tables.map(({ label, x, ys }) => ({ label, x, y: ys[place] }));
      addCurves({ id: `column-${index}`, title: columns[index].name, curves, ...axis });
    });
    layOutPanels();
  }

  function toggle(set, member, isIn) {
    if (isIn) set.add(member);
    else set.delete(member);
    redraw();
  }

  // The search for tables with the same columns reads the whole file's structure, so it waits until
  // the user opens the box.
  async function offerPeers(box) {
    const list = element("div", "choices peers");
    const remark = element("p", "hint", "Looking for tables with the same columns…");
    box.append(remark);
    const peers = await reader.ask("findPeers", slice.path).catch(({ message }) => {
      remark.textContent = `The file cannot be searched: ${message}.`;
    });
    if (!peers) return;
    if (peers.length === 0) return (remark.textContent = "No other table has these columns.");
    const labelOf = labelsAmong([slice.path, ...peers]);
    const search = Object.assign(element("input", ""), { type: "search", placeholder: "Filter" });
    search.ariaLabel = "Filter the tables";
    const matches = () => peers.filter((path) => labelOf(path).includes(search.value.trim()));
    const isFull = () => overlaid.size + 1 >= MOST_CURVES;

    function showLimits() {
      for (const input of list.querySelectorAll("input"))
        input.disabled = !input.checked && isFull();
      const unlisted = matches().length - list.children.length;
      remark.textContent = [
        unlisted > 0 ? `${countText(unlisted)} more match the filter.` : "",
        isFull() ? `A plot shows at most ${MOST_CURVES} tables.` : "",
      ].join(" ");
    }

    function showList() {
      const offer = (path) =>
        checkbox(labelOf(path), overlaid.has(path), (isIn) => {
          toggle(overlaid, path, isIn);
          showLimits();
        });
      list.replaceChildren(...matches().slice(0, MOST_PEERS_LISTED).map(offer));
      showLimits();
    }

    function choose(paths) {
      overlaid.clear();
      for (const path of paths.slice(0, MOST_CURVES - 1)) overlaid.add(path);
      showList();
      redraw();
    }

    search.addEventListener("input", showList);
    const buttons = [button("All", () => choose(matches())), button("None", () => choose([]))];
    remark.before(element("div", "toolbar", search, ...buttons), list);
    showList();
  }

  const axisChoice = element(
    "select",
    "",
    ...[ROW_NUMBER, ...numbers].map(
      (index) => new Option(columns[index]?.name ?? "row", index, false, index === along),
    ),
  );
  axisChoice.addEventListener("change", () => {
    along = Number(axisChoice.value);
    redraw();
  });
  const offerColumn = (index) =>
    checkbox(columns[index].name, chosen.has(index), (isIn) => toggle(chosen, index, isIn));
  const peerBox = element(
    "details",
    "",
    element("summary", "", "Overlay other tasks, nodes or tables"),
  );
  peerBox.addEventListener("toggle", () => offerPeers(peerBox), { once: true });
  const area = element(
    "div",
    "plot-choices",
    element("div", "choices", ...numbers.map(offerColumn)),
    peerBox,
    element(
      "div",
      "toolbar",
      element("label", "", "Along ", axisChoice),
      button("Zoom in", () => zoomBy(2)),
      Object.assign(button("Zoom out", zoomOut), { id: "zoom-out" }),
      element("span", "hint", "Hover for values and drag to zoom, or use Tab, arrows, + and −."),
    ),
    status,
  );
  redraw();
  return area;
}
