// Stacked bars of hours over time. The users and jobs behind the chosen bar are listed below the
// chart. The bars are HTML elements, so they follow the theme and print without being redrawn.

const LAYERS = [
  ["used", "Used"],
  ["unused", "Held, but not used"],
  ["unmeasured", "Held, use unknown"],
];

function layersOf({ held, used, unmeasured }) {
  return { used, unused: Math.max(held - unmeasured - used, 0), unmeasured };
}

const barName = (unit, bar) => periodText(bar, unit === "hour");

function tickName(unit, { first }) {
  const { year, month, day, time } = dateParts(first);
  const short = month.slice(0, 3);
  return (
    { hour: `${day} ${short} ${time}`, month: `${short} ${year}`, year: `${year}` }[unit] ??
    `${day} ${short}`
  );
}

function barFigures(hours, resource) {
  const { used, unused, unmeasured } = layersOf(hours);
  const unknown = unmeasured > 0 ? `, ${amount(unmeasured)} unknown` : "";
  return `${amount(hours.held)} ${HOURS[resource]} held: ${amount(used)} used, ${amount(unused)} not used${unknown}`;
}

const barUser = ({ user, unused }) => `${nameText(data.groups.user[user].name)}: ${amount(unused)}`;

function barJob({ job: key, unused }) {
  const job = jobOf(key);
  const cause = job.findings.length ? `. ${flagTitle(job.findings[0].flag)}` : "";
  return `${capital(jobName(job))} of ${nameText(job.user)}: ${amount(unused)}${cause}`;
}

function barDetails(unit, bar, resource, isWorst) {
  const hours = bar[resource];
  const list = (title, lines) =>
    element(
      "div",
      "",
      element("p", "hint", title),
      element("ol", "", ...lines.map((line) => element("li", "", line))),
    );
  const names = [
    list(`Users, by ${HOURS[resource]} not used`, hours.users.map(barUser)),
    list(`Jobs, by ${HOURS[resource]} not used`, hours.jobs.map(barJob)),
  ];
  return [
    element(
      "h3",
      "",
      barName(unit, bar),
      element("span", "hint", isWorst ? ` the worst ${unit}` : ""),
    ),
    element("p", "", `${barFigures(hours, resource)}.`),
    element("div", "names", ...(hours.users.length ? names : [])),
  ];
}

// A round distance between grid lines that cuts the height into at most five parts.
function gridStep(height) {
  const power = 10 ** Math.floor(Math.log10(height / 5));
  return [1, 2, 5, 10].map((factor) => factor * power).find((step) => step * 5 >= height);
}

// The chart is one stop of the Tab key, and the arrow keys move among its bars.
function moveByKeys(plot, columns, choose) {
  plot.addEventListener("keydown", (event) => {
    const at = columns.indexOf(event.target);
    const to = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: columns.length - 1 }[
      event.key
    ];
    if (!columns[to]) return;
    event.preventDefault();
    choose(to);
    columns[to].focus();
  });
}

function barChart(unit, resource) {
  const bars = data.chart[unit];
  const stacks = bars.map((bar) => layersOf(bar[resource]));
  const tallest = Math.max(
    ...stacks.map(({ used, unused, unmeasured }) => used + unused + unmeasured),
  );
  const step = gridStep(tallest);
  const lines = Math.ceil(tallest / step - 1e-9);
  const percent = (value) => `${(100 * value) / (lines * step)}%`;
  const layers = LAYERS.filter(([key]) => stacks.some((stack) => stack[key] > tallest * 1e-6));
  const mostUnused = Math.max(...stacks.map(({ unused }) => unused));
  const worst = stacks.findIndex(({ unused }) => unused === mostUnused);
  const readout = element("div", "readout");
  readout.setAttribute("role", "status");
  const plot = element("div", "plot");

  for (let line = 0; line <= lines; line++) {
    const rule = element("div", "rule", element("span", "", countText(line * step)));
    rule.style.bottom = percent(line * step);
    plot.append(rule);
  }
  function choose(index) {
    columns.forEach((column, at) => {
      column.setAttribute("aria-pressed", at === index);
      column.tabIndex = at === index ? 0 : -1;
    });
    readout.replaceChildren(
      ...barDetails(unit, bars[index], resource, index === worst && mostUnused > 0),
    );
  }
  const every = Math.ceil(bars.length / 8);
  const columns = bars.map((bar, index) => {
    const column = button("", () => choose(index));
    column.className = "bar";
    column.title =
      column.ariaLabel = `${barName(unit, bar)}. ${barFigures(bar[resource], resource)}.`;
    for (const [key] of layers) {
      const part = element("span", key);
      part.style.height = percent(stacks[index][key]);
      column.append(part);
    }
    if (index % every === 0)
      column.append(
        element("span", (index / every) % 2 ? "tick minor" : "tick", tickName(unit, bar)),
      );
    return column;
  });
  plot.append(...columns);
  moveByKeys(plot, columns, choose);
  choose(worst);
  const keys = layers.map(([key, name]) => element("span", "", element("i", key), name));
  return [
    element("p", "legend", element("strong", "", `${HOURS[resource]} in each ${unit}`), ...keys),
    plot,
    readout,
  ];
}

// A row of buttons of which one is pressed, at first the first. A single choice gets no button.
function switches(choices, label, onChoice) {
  const press = (chosen) =>
    buttons.forEach((node, at) => node.setAttribute("aria-pressed", at === chosen));
  const buttons = choices.map((choice, at) =>
    button(label(choice), () => {
      press(at);
      onChoice(choice);
    }),
  );
  press(0);
  return element("span", "", ...(choices.length > 1 ? buttons : []));
}

// The longest unit of time also gets a table, which can be printed and sorted.
function periodsTable(unit) {
  const figures = (resource) => {
    const ifHeld = (value) => (bar) => (total[resource].held > 0 ? value(bar[resource]) : null);
    const worstUser = ({ users }) => (users.length ? barUser(users[0]) : null);
    return [
      { title: `${HOURS[resource]} held`, value: ifHeld(({ held }) => held) },
      {
        title: `${HOURS[resource]} not used`,
        value: ifHeld((hours) =>
          hours.held > 0 && hours.held === hours.unmeasured ? null : layersOf(hours).unused,
        ),
      },
      {
        title: "Most of those by",
        value: ifHeld(worstUser),
        show: (text) => text ?? UNKNOWN,
        isText: true,
      },
    ];
  };
  const columns = [
    {
      title: capital(unit),
      value: ({ first }) => first,
      show: (_, bar) => barName(unit, bar),
      isText: true,
    },
    ...Object.keys(HOURS).flatMap(figures),
  ];
  return sortableTable(`${capital(unit)}s`, columns, data.chart[unit]).box;
}

function overTime() {
  const units = Object.keys(data.chart);
  const isDrawn = (resource) => data.chart[units[0]]?.some((bar) => bar[resource].held > 0);
  const resources = Object.keys(HOURS).filter(isDrawn);
  if (resources.length === 0) return "";
  let [unit] = units;
  let [resource] = resources;
  const chart = element("div", "");
  const draw = () => chart.replaceChildren(...barChart(unit, resource));
  draw();
  const controls = element(
    "p",
    "switches",
    switches(
      units,
      (name) => `${capital(name)}s`,
      (name) => {
        unit = name;
        draw();
      },
    ),
    switches(
      resources,
      (name) => HOURS[name],
      (name) => {
        resource = name;
        draw();
      },
    ),
  );
  const hint = "Each job is spread evenly over its run. Choose a bar to see its users and jobs.";
  const table = units.length > 1 ? periodsTable(units.at(-1)) : "";
  return section("time", "Use and waste over time", hint, controls, chart, table);
}
