// Answers the page's requests: see page/reader.js.

const requests = {
  openFile,
  listChildren,
  listAttributes,
  describeDataset,
  findPeers,
  listColumns,
  readRows,
  readCurves,
  makeCsv,
};

onmessage = async ({ data: { id, name, parameters } }) => {
  try {
    postMessage({ id, result: await requests[name](...parameters) });
  } catch (error) {
    // Any error but a Refusal may have stopped HDF5 half way, so the page then starts a new reader.
    const hasCrashed = !(error instanceof Refusal);
    const failure = hasCrashed ? `the reader stopped with "${error.message}"` : error.message;
    postMessage({ id, failure, hasCrashed });
  }
};
