// The page's side of the reader, which is a worker so that a slow read never freezes the page.

async function unpackElement(id) {
  const text = atob(document.getElementById(id).textContent);
  const bytes = new Uint8Array(text.length).map((_, index) => text.charCodeAt(index));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

const readerAddress = unpackElement("packed-reader").then((bytes) =>
  URL.createObjectURL(new Blob([bytes], { type: "text/javascript" })),
);
const pluginBytes = unpackElement("packed-plugin");

// Each file gets a worker of its own. `ask` calls one of the functions that reader/main.js lists.
// After `close`, requests that are still waiting are never answered.
function startReader(file) {
  const waiting = new Map();
  let worker, opened, isClosed;
  let lastId = 0;

  function send(name, ...parameters) {
    worker.postMessage({ id: ++lastId, name, parameters });
    return new Promise((resolve, reject) => waiting.set(lastId, { resolve, reject }));
  }

  function giveUp(reason) {
    worker.terminate();
    opened = null;
    for (const { reject } of waiting.values()) reject(new Error(reason));
    waiting.clear();
  }

  function receive({ data: { id, result, failure, hasCrashed } }) {
    if (hasCrashed) return giveUp(failure);
    if (failure) waiting.get(id).reject(new Error(failure));
    else waiting.get(id).resolve(result);
    waiting.delete(id);
  }

  async function start() {
    const [address, plugin] = await Promise.all([readerAddress, pluginBytes]);
    worker = Object.assign(new Worker(address), { onmessage: receive });
    worker.onerror = () => giveUp("this browser cannot run the reader");
    if (isClosed) worker.terminate();
    await send("openFile", file, plugin);
  }

  return {
    async ask(name, ...parameters) {
      await (opened ??= start());
      return send(name, ...parameters);
    },
    close() {
      isClosed = true;
      worker?.terminate();
    },
  };
}

const notice = (kind, text) => element("li", kind, text);
const notices = (...items) => element("ul", "notices", ...items);
const failureNotice = (what, reason) => notice("flag", `${what}: ${reason}.`);
