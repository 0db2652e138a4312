// The file's groups as a tree, which reads a group when it is first unfolded.

const CHILDREN_AT_ONCE = 500;
const DEEPEST_FIRST_TABLE = 8;

// Calls `onSelect` with an object from listChildren, and starts with the first table.
async function showTree(reader, fileName, onSelect) {
  const tree = element("ul", "");
  Object.assign(tree, { id: "tree", role: "tree", ariaLabel: "The file's contents" });
  const nodes = new WeakMap();
  const isFolded = (item) => item.ariaExpanded === "false";
  const childrenOf = (item) => [...(item.querySelector(":scope > ul")?.children ?? [])];

  function makeItem(object) {
    const item = element("li", object.kind ?? "failed", element("span", "", object.name));
    Object.assign(item, { role: "treeitem", tabIndex: -1, ariaLabel: object.name });
    if (object.kind === "group") item.ariaExpanded = false;
    nodes.set(item, { object });
    return item;
  }

  async function addChildren(list, path, first) {
    try {
      const { children, remaining } = await reader.ask(
        "listChildren",
        path,
        first,
        CHILDREN_AT_ONCE,
      );
      const more = { kind: "more", name: `${countText(remaining)} more…`, path };
      list.append(...[...children, ...(remaining ? [more] : [])].map(makeItem));
    } catch ({ message }) {
      list.append(makeItem({ name: "Cannot be listed", path, failure: message }));
    }
  }

  function unfold(item) {
    const node = nodes.get(item);
    item.ariaExpanded = true;
    node.listed ??= addChildren(
      item.appendChild(Object.assign(element("ul", ""), { role: "group" })),
      node.object.path,
      0,
    );
    return node.listed;
  }

  function focus(item) {
    if (!item) return;
    tree.querySelector('[tabindex="0"]')?.setAttribute("tabindex", -1);
    item.tabIndex = 0;
    item.focus({ preventScroll: true });
    item.firstChild.scrollIntoView({ block: "nearest" });
  }

  async function select(item) {
    const { object } = nodes.get(item);
    if (object.kind === "more") {
      const list = item.parentNode;
      item.remove();
      const first = list.children.length;
      await addChildren(list, object.path, first);
      return focus(list.children[first]);
    }
    tree.querySelector('[aria-selected="true"]')?.removeAttribute("aria-selected");
    item.ariaSelected = true;
    focus(item);
    onSelect(object);
  }

  function activate(item) {
    if (isFolded(item)) unfold(item);
    else if (item.ariaExpanded && item.ariaSelected) item.ariaExpanded = false;
    select(item);
  }

  tree.addEventListener("click", ({ target }) => {
    if (target.matches("span")) activate(target.parentNode);
  });
  tree.addEventListener("keydown", (event) => {
    const item = event.target;
    const visible = [...tree.querySelectorAll("li")].filter(({ offsetParent }) => offsetParent);
    const action = {
      ArrowDown: () => focus(visible[visible.indexOf(item) + 1]),
      ArrowUp: () => focus(visible[visible.indexOf(item) - 1]),
      Home: () => focus(visible[0]),
      End: () => focus(visible.at(-1)),
      ArrowRight: () => (isFolded(item) ? unfold(item) : focus(childrenOf(item)[0])),
      ArrowLeft() {
        if (item.ariaExpanded === "true") item.ariaExpanded = false;
        else focus(item.parentNode.closest("li"));
      },
      Enter: () => activate(item),
      " ": () => activate(item),
    }[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  });

  const root = tree.appendChild(makeItem({ kind: "group", name: fileName, path: "/" }));
  let first = root;
  for (let depth = 0; first?.matches(".group") && depth < DEEPEST_FIRST_TABLE; depth++) {
    await unfold(first);
    const children = childrenOf(first);
    const firstOf = (kind) => children.find((child) => child.matches(kind));
    first = firstOf(".dataset") ?? firstOf(".group");
  }
  document.getElementById("tree").replaceWith(tree);
  select(first?.matches(".dataset") ? first : root);
}
