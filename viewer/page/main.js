// Opens a file that the user chooses with the button, or drops on the page.

const byId = (id) => document.getElementById(id);
let currentReader;

async function showFile(file) {
  currentReader?.close();
  const reader = (currentReader = startReader(file));
  const showWorkspace = (isShown) => {
    byId("workspace").hidden = !isShown;
    byId("welcome").hidden = isShown;
  };
  removePanels();
  showWorkspace(false);
  byId("tree").replaceChildren();
  byId("details").replaceChildren();
  byId("messages").replaceChildren();
  byId("file-name").textContent = `Opening ${file.name}…`;
  document.title = `${file.name} · h5prof viewer`;
  try {
    await reader.ask("listChildren", "/", 0, 0);
  } catch ({ message }) {
    byId("file-name").textContent = "";
    return byId("messages").append(failureNotice(`${file.name} cannot be opened`, message));
  }
  byId("file-name").textContent = `${file.name}, ${withUnit(file.size, units.bytes)}`;
  showWorkspace(true);
  await showTree(reader, file.name, (object) => showDetails(reader, object));
}

byId("open").addEventListener("click", () => byId("chooser").click());
byId("chooser").addEventListener("change", ({ target }) => {
  if (target.files.length) showFile(target.files[0]);
  // So that the same file can be chosen again after it has changed.
  target.value = "";
});
addEventListener("dragover", (event) => {
  event.preventDefault();
  document.body.classList.add("dragging");
});
addEventListener("dragleave", () => document.body.classList.remove("dragging"));
addEventListener("drop", (event) => {
  event.preventDefault();
  document.body.classList.remove("dragging");
  if (event.dataTransfer.files.length) showFile(event.dataTransfer.files[0]);
});
onLayoutChange(layOutPanels);
