// Usage: node read_with_h5wasm.mjs H5WASM_FOLDER PLUGIN_FOLDER FILE
// Its last line has, as JSON: the SHA-256 of each dataset's bytes, or null where HDF5 refuses to
// read it; the plugin's imports, and those that h5wasm lacks; and whether it can create a dataset.
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";

const [folder, plugins, path] = process.argv.slice(2);
const offered = new Set();
const { instantiate } = WebAssembly;
WebAssembly.instantiate = async (...parameters) => {
  const result = await instantiate(...parameters);
  for (const name of Object.keys(result.instance.exports)) offered.add(name);
  return result;
};
const h5wasm = await import(`${folder}/dist/node/hdf5_hl.js`);
const hdf5 = await h5wasm.ready;
hdf5.insert_plugin_search_path(plugins, 0);

function digestOf(file, name) {
  const { size, total_size } = file.get(name).metadata;
  const start = hdf5._malloc(size * total_size);
  if (hdf5.get_dataset_data(file.file_id, name, null, null, null, BigInt(start)) < 0) return null;
  const bytes = hdf5.HEAPU8.subarray(start, start + size * total_size);
  return createHash("sha256").update(bytes).digest("hex");
}

function canCreate() {
  const options = { name: "new", data: [1, 2, 3, 4], chunks: [4], compression: 48371 };
  const file = new h5wasm.File("created.h5", "w");
  hdf5.activate_throwing_error_handler();
  try {
    return Boolean(file.create_dataset({ ...options, compression_opts: [0] }));
  } catch (error) {
    if (!/encod/.test(error.message)) throw error;
    return false;
  }
}

const file = new h5wasm.File(path, "r");
const names = file.paths().filter((name) => file.get(name).type === "Dataset");
const digests = Object.fromEntries(names.map((name) => [name, digestOf(file, name)]));

const plugin = new WebAssembly.Module(readFileSync(`${plugins}/libh5z_prof.so`));
const fromLoader = /^(memory|__indirect_function_table|__stack_pointer|__(memory|table)_base)$/;
const imports = WebAssembly.Module.imports(plugin).map(({ name }) => name);
const lacking = imports.filter((name) => !fromLoader.test(name) && !offered.has(name));
console.log(JSON.stringify({ digests, imports, lacking, canCreate: canCreate() }));
