// What is shown of the selected object: its attributes, and for a dataset also its shape, type and
// storage, and its table or plot.

const COLUMNS_AT_ONCE = 40;
// Attributes beyond this many start folded, so that they do not push the table out of view.
const MOST_OPEN_ATTRIBUTES = 3;

// The choice between "Table" and "Plot" is kept when another dataset is selected.
let shownTab = "Table";

const dimensionsText = (shape) => shape.map((size) => size.toLocaleString("en-US")).join(" × ");

function attributeTable(attributes, isOpen) {
  const row = ({ name, type = "", value, failure }) =>
    element(
      "tr",
      "",
      element("th", "", name),
      failure ? element("td", "failed", `Cannot be read: ${failure}.`) : element("td", "", value),
      element("td", "hint", type),
    );
  const title = element("summary", "", `Attributes (${attributes.length})`);
  const box = element("details", "attributes", title, element("table", "", ...attributes.map(row)));
  return Object.assign(box, { open: isOpen });
}

function datasetFacts({ type, shape, chunks, filters }) {
  const fact = (name, value) =>
    element("div", "", element("dt", "", name), element("dd", "", value));
  return element(
    "dl",
    "figures",
    fact("Shape", shape ? dimensionsText(shape) || "one value" : "no values"),
    fact("Type", type),
    fact("Chunks", chunks ? dimensionsText(chunks) : "none"),
    fact("Filters", filters.join(", ") || "none"),
  );
}

function csvButton(reader, slice, status) {
  const save = button("Save as CSV", async () => {
    if (save.ariaBusy === "true") return;
    const place = slice.corner.slice(0, -1);
    const name = [...slice.path.split("/").slice(1), ...place].join("_");
    Object.assign(save, { ariaBusy: true, textContent: "Saving…" });
    status.replaceChildren();
    try {
      const href = URL.createObjectURL(await reader.ask("makeCsv", slice));
      Object.assign(element("a", ""), { href, download: `${name}.csv` }).click();
      // A browser does not say when it has saved the file, so free the data after ten minutes.
      setTimeout(() => URL.revokeObjectURL(href), 600_000);
    } catch ({ message }) {
      status.append(failureNotice("Nothing was saved", message));
    }
    Object.assign(save, { ariaBusy: false, textContent: "Save as CSV" });
  });
  return save;
}

function datasetValues(reader, path, { shape, fieldCount }) {
  const width = Math.ceil(COLUMNS_AT_ONCE / fieldCount);
  const slice = { path, corner: shape.slice(1).map(() => 0), width };
  const [content, status] = [element("div", "values"), notices()];
  const ownControl = element("span", "");
  let latest;

  async function show() {
    const [turn, shown] = [(latest = {}), structuredClone(slice)];
    for (const tab of tabs) tab.ariaPressed = tab.textContent === shownTab;
    const table = await reader.ask("listColumns", shown).catch((error) => error);
    if (turn !== latest || !content.isConnected) return;
    removePanels();
    ownControl.replaceChildren();
    if (table instanceof Error)
      return content.replaceChildren(notices(failureNotice("This cannot be shown", table.message)));
    if (shownTab === "Plot") return content.replaceChildren(makePlot(reader, shown, table));
    const { scroller, control } = makeGrid(reader, shown, table);
    content.replaceChildren(scroller);
    ownControl.append(control);
  }

  const tabs = ["Table", "Plot"].map((name) =>
    button(name, () => {
      shownTab = name;
      show();
    }),
  );
  const indexBoxes = shape.slice(1).flatMap((size, place) => {
    const isLast = place === shape.length - 2;
    if (size <= (isLast ? width : 1)) return [];
    const label = isLast ? `${width} columns from` : `Index in dimension ${place + 2}`;
    return numberBox(label, 0, size - 1, (index) => {
      slice.corner[place] = index;
      show();
    });
  });
  show();
  const controls = [...tabs, csvButton(reader, slice, status), ...indexBoxes, ownControl];
  return [element("div", "toolbar", ...controls), status, content];
}

async function objectDetails(reader, { path, kind, target, failure }) {
  if (failure) throw new Error(failure);
  if (kind === "link")
    return [notices(notice("", `A link to ${target}, which is not in this file.`))];
  const attributes = await reader
    .ask("listAttributes", path)
    .catch(({ message }) => [{ name: "", failure: message }]);
  if (kind !== "dataset")
    return [
      attributes.length
        ? attributeTable(attributes, true)
        : element("p", "hint", `This ${kind} has no attributes.`),
    ];
  const dataset = await reader.ask("describeDataset", path);
  const parts = [datasetFacts(dataset)];
  if (attributes.length)
    parts.push(attributeTable(attributes, attributes.length <= MOST_OPEN_ATTRIBUTES));
  if (dataset.hasHalves)
    parts.push(notices(notice("", "16-bit floats are read as IEEE half precision, not bfloat16.")));
  if (dataset.obstacle)
    return [...parts, notices(failureNotice("This cannot be shown", dataset.obstacle))];
  if (!dataset.shape || dataset.shape.includes(0))
    return [...parts, element("p", "hint", "This dataset is empty.")];
  return [...parts, ...datasetValues(reader, path, dataset)];
}

async function showDetails(reader, object) {
  const area = Object.assign(element("div", "", element("h2", "", object.path)), { id: "details" });
  removePanels();
  document.getElementById("details").replaceWith(area);
  const parts = await objectDetails(reader, object).catch(({ message }) => [
    notices(failureNotice("This cannot be read", message)),
  ]);
  area.append(...parts);
}
