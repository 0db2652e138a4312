// A dataset as a table: its rows as text, its columns as numbers, and the whole of it as CSV.
//
// A `slice` has the dataset's `path`. The first dimension gives the rows. With more dimensions,
// `corner` has an index into each of the others, and the table takes `width` places along the last.

const SCAN_BYTES = 2 ** 22;
const MOST_PLOTTED_ROWS = 20_000_000;

function openTable({ path, corner, width }) {
  const [type, filters] = [datasetType(path), datasetFilters(path)];
  const obstacle = obstacleTo(type, filters);
  if (obstacle) throw new Refusal(obstacle);
  const fields = columnsOf(type);
  const places = corner.length ? Math.min(width, type.shape.at(-1) - corner.at(-1)) : 1;
  const columns = Array.from({ length: places }, (_, place) => {
    const index = corner.length ? `[${[...corner.slice(0, -1), corner.at(-1) + place]}]` : "";
    return fields.map((field) => ({
      name: [index, field.name].filter(Boolean).join(" ") || "value",
      offset: place * type.size + field.offset,
      type: field.type,
    }));
  }).flat();

  // Calls `use` with the memory, and a function that gives where a row starts in it.
  function withRows(first, count, use) {
    const lengths = [count, ...corner.map((_, i) => (i === corner.length - 1 ? places : 1))];
    const [sizes, starts] = [lengths, [first, ...corner]].map((list) => list.map(BigInt));
    const block = type.shape.length ? [sizes, starts, sizes.map(() => 1n)] : [null, null, null];
    const access = {
      fill: (start) => hdf5.get_dataset_data(fileId, path, ...block, start),
      reclaim: (start) => hdf5.reclaim_vlen_memory_count(fileId, path, "", start, sizes),
    };
    try {
      return withValues(type, count * places, access, (memory, start) =>
        use(memory, (row) => start + (row - first) * places * type.size),
      );
    } catch (error) {
      const unknown = filters.find(({ id }) => !KNOWN_FILTERS.includes(id));
      if (!(error instanceof Refusal && unknown)) throw error;
      throw new Refusal(`this viewer lacks the filter ${filterName(unknown)}`);
    }
  }

  const rowCount = type.total_size ? (type.shape[0] ?? 1) : 0;
  return { columns, rowCount, chunkRows: type.chunks?.[0], rowSize: places * type.size, withRows };
}

// Calls `visit` for every row, and reads whole chunks so that none is decoded twice.
function scan({ rowCount, chunkRows = 1, rowSize, withRows }, visit) {
  const wholeChunks = chunkRows * Math.ceil(SCAN_BYTES / (chunkRows * rowSize));
  const step = Math.min(wholeChunks, Math.ceil(MOST_BYTES_READ_AT_ONCE / 4 / rowSize));
  for (let first = 0; first < rowCount; first += step) {
    const count = Math.min(step, rowCount - first);
    withRows(first, count, (memory, startOf) => {
      for (let row = first; row < first + count; row++) visit(memory, startOf(row), row);
    });
  }
}

function listColumns(slice) {
  const { columns, rowCount } = openTable(slice);
  const describe = ({ name, type }) => ({ name, type: typeName(type), isNumber: isNumber(type) });
  return { rowCount, columns: columns.map(describe) };
}

// Each row is a list of texts, or `{ failure }` if its chunk cannot be read.
function readRows(slice, first, count) {
  const { columns, chunkRows = Infinity, withRows } = openTable(slice);
  function read(from, to) {
    const spell = (memory, startOf) =>
      Array.from({ length: to - from }, (_, i) =>
        columns.map(({ offset, type }) => textAt(memory, startOf(from + i) + offset, type)),
      );
    const rows = orFailure(() => withRows(from, to - from, spell));
    if (!rows.failure) return rows;
    const nextChunk = from - (from % chunkRows) + chunkRows;
    if (nextChunk >= to) return Array(to - from).fill(rows);
    return [...read(from, nextChunk), ...read(nextChunk, to)];
  }
  return read(first, first + count);
}

// netCDF's mark for a missing value, as a double, or undefined.
function fillValueOf(path) {
  const name = "_FillValue";
  if (!checked(() => hdf5.get_attribute_names(fileId, path)).includes(name)) return undefined;
  const { type, value } = readAttribute(path, name);
  return type === "float32" ? Math.fround(value) : Number(value || NaN);
}

// The columns with these `indices` as doubles, in the order of the column `along`, which is `x`.
// Without that, `x` is the row's number. A missing value becomes NaN.
function readCurves(slice, along, indices) {
  const table = openTable(slice);
  if (table.rowCount > MOST_PLOTTED_ROWS)
    throw new Refusal(`a plot takes at most ${MOST_PLOTTED_ROWS.toLocaleString("en-US")} rows`);
  const columns = [along, ...indices].map((index) => table.columns[index]);
  let arrays = columns.map(() => new Float64Array(table.rowCount));
  const fillValue = fillValueOf(slice.path);
  scan(table, (memory, start, row) =>
    columns.forEach((column, i) => {
      const value = column ? numberAt(memory, start + column.offset, column.type) : row;
      arrays[i][row] = column && value === fillValue ? NaN : value;
    }),
  );
  const [x] = arrays;
  if (x.some((value, row) => !Number.isFinite(value) || value < x[row - 1])) {
    const rows = Uint32Array.from(x.keys()).filter((row) => Number.isFinite(x[row]));
    rows.sort((a, b) => x[a] - x[b] || a - b);
    arrays = arrays.map((values) => Float64Array.from(rows, (row) => values[row]));
  }
  return { x: arrays[0], ys: arrays.slice(1) };
}

// As h5prof's own CSV: an apostrophe keeps a spreadsheet from running text as a formula.
function csvText(text) {
  const harmless = /^[=+\-@\t\r]/.test(text) ? `'${text}` : text;
  return /[,"\r\n]/.test(text) ? `"${harmless.replaceAll('"', '""')}"` : harmless;
}

// The CSV has every row, and every index along the last dimension. If any part cannot be read, it
// fails.
function makeCsv({ path, corner }) {
  const table = openTable({
    path,
    corner: corner.length ? corner.with(-1, 0) : [],
    width: Infinity,
  });
  const pieces = [];
  let text = `${table.columns.map(({ name }) => csvText(name))}\n`;
  scan(table, (memory, start) => {
    const cells = table.columns.map(({ offset, type }) => {
      const cell = textAt(memory, start + offset, type);
      return isNumber(type) ? cell : csvText(cell);
    });
    // Readers of CSV skip an empty line, so a row of one empty cell is written as "".
    text += `${cells.join() || '""'}\n`;
    if (text.length < SCAN_BYTES) return;
    pieces.push(new Blob([text]));
    text = "";
  });
  return new Blob([...pieces, text], { type: "text/csv" });
}
