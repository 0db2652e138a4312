// Stacked bars of CPU-hours over time. They are plain boxes, so they follow the theme and the paper.

const LAYERS = [
  ["used", "Used"],
  ["unused", "Held, but not used"],
  ["unmeasured", "Held, use unknown"],
];

const barHeight = (bar) => bar.used + bar.unused + bar.unmeasured;
const barLabel = (bar) => bar.label.replace(/T(\d\d)/, " $1:00");

// A round step that cuts the height into at most five.
function gridStep(height) {
  const power = 10 ** Math.floor(Math.log10(height / 5));
  return [1, 2, 5, 10].map((factor) => factor * power).find((step) => step * 5 >= height);
}

function timeChart({ unit, bars }) {
  const tallest = Math.max(...bars.map(barHeight));
  const step = gridStep(tallest);
  const lines = Math.ceil(tallest / step);
  const percent = (value) => `${(100 * value) / (lines * step)}%`;
  const layers = LAYERS.filter(([key]) => bars.some((bar) => bar[key] > tallest * 1e-6));
  const hint = `Point at a bar for its ${unit}'s figures.`;
  const readout = element("p", "hint readout", hint);
  const plot = element("div", "plot");

  for (let line = 0; line <= lines; line++) {
    const value = Number((line * step).toPrecision(3));
    const text = value.toLocaleString("en-US", { maximumSignificantDigits: 3 });
    const rule = element("div", "rule", element("span", "", text));
    rule.style.bottom = percent(value);
    plot.append(rule);
  }
  bars.forEach((bar, index) => {
    const parts = layers.map(([key]) => {
      const part = element("div", key);
      part.style.height = percent(bar[key]);
      return part;
    });
    const column = element("div", "bar", ...parts);
    const figures = layers.map(([key, name]) => `${name}: ${amount(bar[key])}.`);
    const text = `${barLabel(bar)}. ${figures.join(" ")}`;
    column.setAttribute("role", "img");
    column.setAttribute("aria-label", text);
    column.addEventListener("pointerenter", () => (readout.textContent = text));
    const every = Math.ceil(bars.length / 8);
    if (index % every === 0) {
      const tick = unit === "hour" || unit === "day" ? barLabel(bar).slice(5) : bar.label;
      column.append(element("span", (index / every) % 2 ? "tick minor" : "tick", tick));
    }
    plot.append(column);
  });
  plot.addEventListener("pointerleave", () => (readout.textContent = hint));
  const keys = layers.map(([key, name]) => element("span", "", element("i", key), name));
  return [element("p", "legend", ...keys), plot, readout];
}
