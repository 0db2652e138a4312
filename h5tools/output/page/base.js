// Helpers that the scripts of every page use.
"use strict";

// The JSON that html_data() put into the page.
const pageData = () => JSON.parse(document.getElementById("data").textContent);

// Strings among the children become text, never markup.
function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

function button(label, onClick) {
  const node = element("button", "", label);
  node.addEventListener("click", onClick);
  return node;
}

// A colour of the present theme, for a canvas: colour("ink") is base.css's --ink, as #rrggbb.
const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();

// Calls `redraw` whenever a canvas may need another width or other colours. A browser lays out a
// page for paper without running scripts, so before that the body takes paper's width and colours.
function onLayoutChange(redraw) {
  const setPaper = (isPaper) => () => {
    document.documentElement.classList.toggle("paper", isPaper);
    redraw();
  };
  addEventListener("beforeprint", setPaper(true));
  addEventListener("afterprint", setPaper(false));
  addEventListener("resize", redraw);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
}
