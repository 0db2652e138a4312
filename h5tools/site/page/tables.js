// Tables that sort by any column. A column has a `title`, the `key` of its value in a row, and
// perhaps `show`, which turns a value and its row into text.

function compareCells(a, b, isDescending) {
  if (a === null || b === null) return (a === null) - (b === null); // Unknown comes last either way.
  const order = typeof a === "string" ? a.localeCompare(b) : a - b;
  return isDescending ? -order : order;
}

// It shows `limit` rows until it is asked for all. The rows come sorted by what is at stake.
function sortableTable(allColumns, rows, limit, total) {
  const columns = allColumns.filter(({ key }, at) => !at || rows.some((row) => row[key] !== null));
  const body = element("tbody", "");
  const more = button(`Show all ${amount(rows.length)}`, () => {
    limit = Infinity;
    fill();
  });
  const cell = (tag, { isText, isProse }, content) =>
    element(tag, isProse ? "text prose" : isText ? "text" : "", content);
  const line = (row) =>
    element(
      "tr",
      "",
      ...columns.map((column) => cell("td", column, (column.show ?? amount)(row[column.key], row))),
    );
  function fill() {
    body.replaceChildren();
    for (const row of rows.slice(0, limit)) body.append(line(row));
    more.hidden = rows.length <= limit;
  }

  const headings = columns.map((column) => {
    const sort = () => {
      const before = heading.getAttribute("aria-sort");
      const isDescending = before ? before === "ascending" : !column.isText;
      for (const other of headings) other.removeAttribute("aria-sort");
      heading.setAttribute("aria-sort", isDescending ? "descending" : "ascending");
      rows.sort((a, b) => compareCells(a[column.key], b[column.key], isDescending));
      fill();
    };
    const heading = cell("th", column, button(column.title, sort));
    if (column.key === "cpu_hours_at_stake") heading.setAttribute("aria-sort", "descending");
    return heading;
  });
  const table = element("table", "", element("thead", "", element("tr", "", ...headings)), body);
  if (total) table.append(element("tfoot", "", line(total)));
  fill();
  return [element("div", "scrolls", table), more];
}
