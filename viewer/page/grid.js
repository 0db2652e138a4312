// A table of any length. Only the rows in view exist, and rows are read as they come near.

const ROW_HEIGHT = 26;
const BLOCK_ROWS = 256;
const MOST_BLOCKS = 64;
// Browsers cut an element off at about 17 million pixels. A table that would be taller than this
// scrolls faster instead.
const TALLEST_SCROLL = 8_000_000;

function numberBox(label, value, most, onChange) {
  const box = Object.assign(element("input", ""), { type: "number", min: 0, max: most, value });
  box.addEventListener("change", () => {
    box.value = clamp(Math.floor(box.valueAsNumber) || 0, 0, most);
    onChange(box.valueAsNumber);
  });
  return element("label", "", `${label} `, box);
}

function makeGrid(reader, slice, { columns, rowCount }) {
  const blocks = new Map();
  const heading = ({ name, type, isNumber }) =>
    element("th", isNumber ? "" : "text", name, element("small", "", type));
  const head = element("tr", "", element("th", "", "Row"), ...columns.map(heading));
  const body = element("tbody", "");
  const table = element("table", "", element("thead", "", head), body);
  const spacer = element("div", "spacer", table);
  const scroller = element("div", "grid", spacer);
  Object.assign(scroller, { tabIndex: 0, role: "region", ariaLabel: "The table's rows" });
  table.ariaRowCount = rowCount + 1;
  // `top` is the first row in view, and may be a fraction after the wheel has moved it.
  // `ownScrollTop` is where the scroll bar was last put or seen.
  let top = 0;
  let ownScrollTop = 0;
  let isReading = false;

  const rowsInView = () =>
    Math.max(1, Math.floor((scroller.clientHeight - head.offsetHeight) / ROW_HEIGHT));
  const lastTop = () => Math.max(0, rowCount - rowsInView());
  const scrollRange = () => scroller.scrollHeight - scroller.clientHeight;

  function makeRow(row) {
    const values = blocks.get(Math.floor(row / BLOCK_ROWS))?.[row % BLOCK_ROWS];
    const across = (kind, text) =>
      Object.assign(element("td", `text ${kind}`, text), { colSpan: columns.length });
    const cell = (text, index) =>
      Object.assign(element("td", columns[index].isNumber ? "" : "text", text), { title: text });
    let cells = [across("hint", "…")];
    if (values?.failure) cells = [across("failed", `Cannot be read: ${values.failure}.`)];
    else if (values) cells = values.map(cell);
    return Object.assign(element("tr", "", element("th", "", String(row)), ...cells), {
      ariaRowIndex: row + 2,
    });
  }

  // One block at a time, so that a fast scroll leaves no queue of blocks that nobody will see.
  async function readMissing(first, end) {
    const near = [first, end - 1, end + BLOCK_ROWS / 2, first - BLOCK_ROWS / 2];
    const block = near
      .map((row) => Math.floor(clamp(row, 0, rowCount - 1) / BLOCK_ROWS))
      .find((index) => !blocks.has(index));
    if (isReading || block === undefined) return;
    isReading = true;
    const count = Math.min(BLOCK_ROWS, rowCount - block * BLOCK_ROWS);
    const rows = await reader
      .ask("readRows", slice, block * BLOCK_ROWS, count)
      .catch(({ message }) => Array(count).fill({ failure: message }));
    if (blocks.size >= MOST_BLOCKS) blocks.delete(blocks.keys().next().value);
    blocks.set(block, rows);
    isReading = false;
    draw();
  }

  function draw() {
    if (!scroller.isConnected) return;
    const first = Math.round(top);
    const length = Math.min(rowsInView(), rowCount - first);
    body.replaceChildren(...Array.from({ length }, (_, index) => makeRow(first + index)));
    // A column never narrows again, or the table would jitter while it scrolls.
    const widths = [...head.children].map((cell) => cell.getBoundingClientRect().width);
    widths.forEach((width, index) => (head.children[index].style.minWidth = `${width}px`));
    readMissing(first, first + length);
  }

  function goTo(row) {
    top = clamp(row, 0, lastTop());
    scroller.scrollTop = (top / (lastTop() || 1)) * scrollRange();
    ownScrollTop = scroller.scrollTop;
    draw();
  }

  new ResizeObserver(() => {
    const range = Math.min(TALLEST_SCROLL, lastTop() * ROW_HEIGHT);
    spacer.style.height = `${scroller.clientHeight + range}px`;
    goTo(top);
  }).observe(scroller);
  scroller.addEventListener("scroll", () => {
    if (scroller.scrollTop === ownScrollTop) return;
    ownScrollTop = scroller.scrollTop;
    const isAtEnd = ownScrollTop >= scrollRange() - 1;
    top = isAtEnd ? lastTop() : Math.max(0, (ownScrollTop / scrollRange()) * lastTop());
    draw();
  });
  // The wheel and the keys count in rows, so that they skip none however long the table is.
  scroller.addEventListener("wheel", (event) => {
    const { deltaX, deltaY, deltaMode, ctrlKey, shiftKey } = event;
    if (ctrlKey || shiftKey || Math.abs(deltaX) >= Math.abs(deltaY) || lastTop() === 0) return;
    event.preventDefault();
    goTo(top + deltaY * [1 / ROW_HEIGHT, 1, rowsInView()][deltaMode]);
  });
  scroller.addEventListener("keydown", (event) => {
    const page = rowsInView();
    const steps = { ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page };
    const step = { ...steps, Home: -Infinity, End: Infinity }[event.key];
    if (!step) return;
    event.preventDefault();
    goTo(Math.round(top) + step);
  });
  return { scroller, control: numberBox("Go to row", "", rowCount - 1, goTo) };
}
