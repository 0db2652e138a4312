// Mouse, touch and keyboard input on a chart. Each of them can read values, zoom, and choose a
// map's rows.

// A pointer that moves fewer pixels than this has clicked.
const LEAST_DRAG = 5;
const CURSOR_STEPS = 100;

function followPointers(panel) {
  const area = panel.plot.over;
  const selection = area.appendChild(element("div", "selection"));
  // For each pointer that is down: where it came down, and `share`, how far across the plot it is
  // now.
  const presses = new Map();
  // The functions that undo the last two clicks. A double-click zooms out, but its first click has
  // already chosen a row by then, which must be undone.
  let undoers = [];

  function locate({ clientX, clientY }) {
    const { left, top, width, height } = area.getBoundingClientRect();
    const share = clamp((clientX - left) / width, 0, 1);
    const depth = clamp((clientY - top) / height, 0, 1);
    return { x: clientX, share, depth, time: view.from + share * viewLength() };
  }

  function showSelection(a, b) {
    selection.style.left = `${100 * Math.min(a, b)}%`;
    selection.style.width = `${100 * Math.abs(a - b)}%`;
  }

  // Zooms so that each finger stays over the time on which it came down.
  function pinch([a, b]) {
    const length = (b.start.time - a.start.time) / (b.share - a.share);
    if (!(length > 0 && length < Infinity)) return;
    const from = a.start.time - a.share * length;
    zoomTo(from, from + length);
  }

  function release({ pointerId }) {
    presses.delete(pointerId);
    showSelection(0, 0);
  }

  area.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    const start = locate(event);
    area.setPointerCapture(event.pointerId);
    presses.set(event.pointerId, { start, share: start.share, hasMoved: false });
    if (presses.size > 1) for (const press of presses.values()) press.hasMoved = true;
    moveCursor({ time: start.time, depth: start.depth, panel });
  });
  area.addEventListener("pointermove", (event) => {
    const { x, share, time, depth } = locate(event);
    const press = presses.get(event.pointerId);
    if (press) {
      press.share = share;
      press.hasMoved ||= Math.abs(x - press.start.x) >= LEAST_DRAG;
      if (event.pointerType === "mouse") showSelection(press.start.share, share);
    }
    if (presses.size > 1) pinch(presses.values());
    else moveCursor({ time, depth, panel });
  });
  area.addEventListener("pointerup", (event) => {
    const press = presses.get(event.pointerId);
    release(event);
    if (!press) return;
    const ends = [press.start.time, locate(event).time];
    if (!press.hasMoved) undoers = [undoers[1], panel.choose?.()];
    else if (event.pointerType === "mouse") zoomTo(lowest(ends), highest(ends));
  });
  area.addEventListener("pointercancel", release);
  // A finger hides what it points at, so the values stay on show after it is lifted.
  area.addEventListener("pointerleave", ({ pointerType }) => {
    if (pointerType === "mouse" && cursor.panel === panel) hideCursor();
  });
  area.addEventListener("dblclick", () => {
    undoers[0]?.();
    zoomOut();
  });
}

function followKeys(panel) {
  const area = panel.plot.over;
  const pointAt = (time) => moveCursor({ time: clamp(time, view.from, view.to), panel });

  function stepCursor(steps) {
    const seconds = (steps * viewLength()) / CURSOR_STEPS;
    const time = timeOrMiddle() + seconds;
    if (!isInView(time)) panBy(seconds);
    pointAt(time);
  }

  const actions = {
    ArrowLeft: ({ shiftKey }) => stepCursor(shiftKey ? -10 : -1),
    ArrowRight: ({ shiftKey }) => stepCursor(shiftKey ? 10 : 1),
    Home: () => pointAt(view.from),
    End: () => pointAt(view.to),
    "+": () => zoomBy(2),
    "=": () => zoomBy(2),
    "-": () => zoomBy(1 / 2),
    Escape: zoomOut,
    ...panel.keys,
  };

  area.tabIndex = 0;
  area.addEventListener("keydown", (event) => {
    if (!Object.hasOwn(actions, event.key) || event.ctrlKey || event.metaKey || event.altKey)
      return;
    event.preventDefault();
    pointAt(timeOrMiddle());
    actions[event.key](event);
  });
  area.addEventListener("focus", () => {
    panel.readout.ariaLive = "polite";
    if (area.matches(":focus-visible")) pointAt(timeOrMiddle());
  });
  area.addEventListener("blur", () => {
    panel.readout.ariaLive = "off";
    if (cursor.panel === panel) hideCursor();
  });
}
