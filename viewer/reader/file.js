// The open file: its groups, its attributes, and what its datasets are.

const H5PROF_FILTER = 48371;
const N_BIT_FILTER = 5;
// gzip, shuffle, Fletcher-32, szip and scale-offset are part of h5wasm.
const KNOWN_FILTERS = [1, 2, 3, 4, 6, H5PROF_FILTER];
const MOST_ATTRIBUTE_VALUES = 1000;
const MOST_BYTES_READ_AT_ONCE = 2 ** 29;

let hdf5, fileId;

const byName = new Intl.Collator("en", { numeric: true }).compare;
const childPath = (path, name) => `${path === "/" ? "" : path}/${name}`;

// The file stays on the disk. HDF5 reads only the parts of it that are shown.
async function openFile(file, plugin) {
  hdf5 = await h5wasm.ready;
  const { FS } = hdf5;
  FS.mkdirTree("/plugins");
  FS.writeFile("/plugins/libh5z_prof.so", plugin);
  hdf5.insert_plugin_search_path("/plugins", 0);
  FS.mkdir("/input");
  FS.mount(FS.filesystems.WORKERFS, { blobs: [{ name: "file", data: file }] }, "/input");
  try {
    fileId = checked(() => hdf5.open("/input/file", hdf5.H5F_ACC_RDONLY, false, -1, -1));
  } catch (error) {
    const [, wholeSize] = error.message.match(/^truncated file.*stored_eof = (\d+)/) ?? [];
    if (wholeSize) throw new Refusal(`it is cut short, at ${file.size} of ${wholeSize} bytes`);
    if (error.message === "file signature not found") throw new Refusal("it is not an HDF5 file");
    throw error;
  }
}

// Allocates memory for `count` values, calls `fill` to read them, and passes the memory to `use`.
// `reclaim` then frees the strings and lists that the values point to.
function withValues(type, count, { fill, reclaim }, use) {
  const size = type.size * count;
  const start = size <= MOST_BYTES_READ_AT_ONCE ? hdf5._calloc(size + 1, 1) : 0;
  if (start === 0) throw new Refusal("this is too large for a browser's memory");
  try {
    checked(() => fill(BigInt(start)));
    return use(new DataView(hdf5.HEAPU8.buffer), start);
  } finally {
    const hasPointers = (part) =>
      part.vlen || part.type === LIST || partsOf(part).some(hasPointers);
    if (hasPointers(type)) reclaim(BigInt(start));
    hdf5._free(start);
  }
}

function referencedPath(bytes) {
  if (bytes.every((byte) => byte === 0)) return "nothing";
  return checked(() => hdf5.get_referenced_name(fileId, Uint8Array.from(bytes), true));
}

// A group, a dataset, a type, or a link that leads to nothing in this file.
function identify(path) {
  const { filename, obj_path } = checked(() => hdf5.get_external_link(fileId, path));
  if (filename) return { kind: "link", target: `${obj_path} in the file ${filename}` };
  const kinds = {
    [hdf5.H5G_GROUP]: "group",
    [hdf5.H5G_DATASET]: "dataset",
    [hdf5.H5G_TYPE]: "type",
  };
  const kind = kinds[checked(() => hdf5.get_type(fileId, path))];
  return kind ? { kind } : { kind: "link", target: hdf5.get_symbolic_link(fileId, path) };
}

// Gives what `attempt` gives, or `{ failure }` with the reason.
function orFailure(attempt) {
  try {
    return attempt();
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return { failure: error.message };
  }
}

function listChildren(path, first, most) {
  const names = checked(() => hdf5.get_names(fileId, path, false)).sort(byName);
  const children = names.slice(first, first + most).map((name) => ({
    name,
    path: childPath(path, name),
    ...orFailure(() => identify(childPath(path, name))),
  }));
  return { children, remaining: names.length - first - children.length };
}

function readAttribute(path, name) {
  const type = asRead(checked(() => hdf5.get_attribute_metadata(fileId, path, name)));
  const count = type.total_size;
  const access = {
    fill: (start) => hdf5.get_attribute_data(fileId, path, name, start),
    reclaim: (start) => hdf5.reclaim_vlen_memory(fileId, path, name, start),
  };
  const spell = (memory, start) => {
    if (count === 1) return textAt(memory, start, type);
    const isCut = count > MOST_ATTRIBUTE_VALUES;
    const list = listAt(memory, start, type, isCut ? [MOST_ATTRIBUTE_VALUES] : type.shape);
    return isCut ? `${list} and ${count - MOST_ATTRIBUTE_VALUES} more` : list;
  };
  return { type: typeName(type), value: count ? withValues(type, count, access, spell) : "" };
}

function listAttributes(path) {
  return checked(() => hdf5.get_attribute_names(fileId, path)).map((name) => ({
    name,
    ...orFailure(() => readAttribute(path, name)),
  }));
}

const datasetType = (path) => asRead(checked(() => hdf5.get_dataset_metadata(fileId, path)));
const datasetFilters = (path) => checked(() => hdf5.get_dataset_filters(fileId, path));

function filterName({ id, name, cd_values: [mode] }) {
  if (id === H5PROF_FILTER) return mode ? "h5prof, lossy" : "h5prof";
  if (id === 1) return "gzip";
  return KNOWN_FILTERS.includes(id) ? name : `${name.split(/[;:]/)[0] || "filter"} (id ${id})`;
}

// If HDF5 would read wrong values from this dataset without reporting an error, returns why.
function obstacleTo(type, filters) {
  const foreign = type.virtual_sources?.find(({ file_name }) => file_name !== ".");
  if (foreign) return `its values are in other files, such as ${foreign.file_name}`;
  if (filters.some(({ id }) => id === N_BIT_FILTER))
    return "it uses the N-bit filter, and h5wasm does not tell which bits count";
}

function describeDataset(path) {
  const [type, filters] = [datasetType(path), datasetFilters(path)];
  return {
    type: typeName(type),
    shape: type.shape,
    chunks: type.chunks,
    filters: filters.map(filterName),
    fieldCount: columnsOf(type).length,
    hasHalves: atomsOf(type).some((atom) => atom.type === FLOAT && atom.size === 2),
    obstacle: obstacleTo(type, filters),
  };
}

// The datasets as deep in the file as this one that have the same columns, such as the other tasks.
function findPeers(path) {
  const depthOf = (name) => name.split("/").length;
  const likeness = (type) =>
    JSON.stringify([type.shape?.slice(1), columnsOf(type).map((c) => [c.name, isNumber(c.type)])]);
  const wanted = likeness(datasetType(path));
  const isPeer = (other) =>
    identify(other).kind === "dataset" && likeness(datasetType(other)) === wanted;
  return checked(() => hdf5.get_names(fileId, "/", true))
    .map((name) => `/${name}`)
    .filter((other) => other !== path && depthOf(other) === depthOf(path))
    .filter((other) => orFailure(() => isPeer(other)) === true)
    .sort(byName);
}
