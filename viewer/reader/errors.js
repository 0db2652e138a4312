// The reader is a worker that holds h5wasm, our plugin and the file. This part runs before h5wasm.
//
// h5wasm ignores many of HDF5's failures, and then returns whatever was in memory. Its own remedy
// throws an exception through HDF5's C code, which corrupts HDF5's state. But HDF5 prints every
// failure, so we collect what it prints, and treat a call that printed an error as failed.

// A failure that the reader survives, in words for the user.
class Refusal extends Error {}

let printed = [];
console.error = console.log = (line) => printed.push(String(line));

// The filter's own message if there is one, and otherwise the innermost in HDF5's error stack.
function causeIn(lines) {
  const steps = lines.flatMap((line) => line.match(/#\d+: .*? in \w+\(\): (.*)/)?.[1] ?? []);
  const ours = lines.find((line) => line.startsWith("h5prof: "));
  if (ours) return ours.slice("h5prof: ".length);
  if (steps.includes("filter returned failure during read")) return "chunk is damaged";
  return steps.at(-1) ?? "HDF5 gave no reason";
}

function checked(call) {
  printed = [];
  let result;
  try {
    result = call();
  } catch (error) {
    if (error instanceof WebAssembly.RuntimeError || printed.length === 0) throw error;
  }
  if (printed.some((line) => line.includes("HDF5-DIAG"))) throw new Refusal(causeIn(printed));
  return result;
}
