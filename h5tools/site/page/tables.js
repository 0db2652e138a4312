// Tables that sort by any column. A column has a `title`, and a function `value` that takes its
// value from a row. `show` turns a value and its row into text. All rows are always in the page, so
// that the browser's own search finds them and a printout has them all.

const collator = new Intl.Collator("en", { numeric: true });

function compareCells(a, b, isDescending) {
  if (a === null || b === null) return (a === null) - (b === null); // Unknown comes last either way.
  const order = typeof a === "string" ? collator.compare(a, b) : a - b;
  return isDescending ? -order : order;
}

function cell(tag, { isText, isProse }, content) {
  return element(tag, isProse ? "text prose" : isText ? "text" : "", content);
}

// A heading or a row's name that acts as a button, but wraps and prints as plain text does.
function pressable(text, onPress) {
  const node = element("span", "", text);
  node.setAttribute("role", "button");
  node.tabIndex = 0;
  node.addEventListener("click", onPress);
  node.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    onPress();
  });
  return node;
}

// Makes the first cell of `line` open and close a row below it, which `details` fills.
function makeOpening(line, details) {
  const [name] = line.cells;
  const toggle = pressable(name.textContent, () => {
    const opens = !line.nextSibling;
    toggle.setAttribute("aria-expanded", opens);
    if (!opens) return line.nextSibling.remove();
    const wide = element("td", "text prose", element("div", "", ...details()));
    wide.colSpan = line.cells.length;
    line.after(element("tr", "details", wide));
  });
  toggle.setAttribute("aria-expanded", false);
  name.replaceChildren(toggle);
}

// Pass the rows already sorted by the column that has `isFirstSort`. `footer` is a last row that
// sorting does not move. Returns the table in its `box`, and `entries`, which holds each `row` with
// its element, `body`.
function sortableTable(title, allColumns, rows, { footer, details } = {}) {
  const columns = allColumns.filter(
    ({ value }, at) => at === 0 || rows.some((row) => value(row) !== null),
  );
  const line = (row) => {
    const cells = columns.map((column, at) =>
      cell(at ? "td" : "th", column, (column.show ?? amount)(column.value(row), row)),
    );
    cells[0].scope = "row";
    return element("tr", "", ...cells);
  };
  const entries = rows.map((row) => ({ row, body: element("tbody", "", line(row)) }));
  for (const { row, body } of details ? entries : []) makeOpening(body.rows[0], () => details(row));

  const headings = columns.map((column) => {
    const sort = () => {
      const before = heading.getAttribute("aria-sort");
      const isDescending = before ? before === "ascending" : !column.isText;
      for (const other of headings) other.removeAttribute("aria-sort");
      heading.setAttribute("aria-sort", isDescending ? "descending" : "ascending");
      entries.sort((a, b) => compareCells(column.value(a.row), column.value(b.row), isDescending));
      for (const { body } of entries) table.insertBefore(body, table.tFoot);
    };
    const heading = cell("th", column, pressable(column.title, sort));
    heading.scope = "col";
    if (column.isFirstSort) heading.setAttribute("aria-sort", "descending");
    return heading;
  });
  const table = element("table", "", element("thead", "", element("tr", "", ...headings)));
  table.setAttribute("aria-label", title);
  for (const { body } of entries) table.append(body);
  if (footer) table.append(element("tfoot", "", line(footer)));
  return { box: element("div", "scrolls", table), entries };
}

// A search box that hides the entries whose name lacks the typed text, and counts the others.
function searchBox(noun, entries) {
  const count = element("span", "hint");
  count.setAttribute("role", "status");
  const input = element("input", "");
  input.type = "search";
  input.placeholder = input.ariaLabel = `Find ${noun === "account" ? "an" : "a"} ${noun}`;
  function filter() {
    const wanted = input.value.trim();
    for (const { row, body } of entries)
      body.hidden = !nameText(row.name).toLowerCase().includes(wanted.toLowerCase());
    const found = entries.filter(({ body }) => !body.hidden).length;
    const all = counted(entries.length, noun);
    count.textContent = wanted ? `${amount(found)} of ${all} with “${wanted}”` : all;
  }
  input.addEventListener("input", filter);
  filter();
  return element("p", "search", input, count);
}
