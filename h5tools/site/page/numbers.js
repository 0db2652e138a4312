// The page's data, and the formatting of its figures and dates for managers. An unknown value is
// null, and shows as a dash.

const data = pageData();
const { total } = data;

const UNKNOWN = "–";
const HOURS = { cpu: "CPU-hours", gpu: "GPU-hours" };
const MONTHS =
  "January February March April May June July August September October November December".split(
    " ",
  );

// One formatter for each number of decimals, since making one takes longer than a table's row.
const formats = [0, 1, 2].map(
  (digits) => new Intl.NumberFormat("en-US", { maximumFractionDigits: digits }),
);

function amount(value) {
  if (value === null) return UNKNOWN;
  if (value > 0 && value < 0.005) return "<0.01";
  return formats[value < 1 ? 2 : value < 100 ? 1 : 0].format(value);
}

function share(value) {
  if (!Number.isFinite(value)) return UNKNOWN;
  if (value > 0.995 && value < 0.999999) return ">99%";
  return value > 0 && value < 0.005 ? "<1%" : `${Math.round(value * 100)}%`;
}

const counted = (count, noun) => `${amount(count)} ${noun}${count === 1 ? "" : "s"}`;
const nameText = (name) => name ?? "(unknown)";
const capital = (text) => text[0].toUpperCase() + text.slice(1);
const ratio = (part, whole) => (part !== null && whole > 0 ? part / whole : null);
// Puts "at least", say, before a figure that is only a bound.
const bounded = (isBound, words, text) => (isBound && text !== UNKNOWN ? `${words} ${text}` : text);

// The efficiency counts only the jobs whose use is known.
const efficiency = (use) => ratio(use.used, use.measured);
// The count, CPU-hours and GPU-hours of a group's jobs of one kind, such as "failed".
const kindOf = (group, kind) => group.kinds[kind] ?? { jobs: 0, cpu: 0, gpu: 0 };
const knowsStates = (group) => kindOf(group, "withoutState").jobs < group.jobs;

// Dates are in the site's zone and not the reader's, so they are taken apart as text.
function dateParts(text) {
  const [year, month, day] = text.slice(0, 10).split("-").map(Number);
  return { year, month: MONTHS[month - 1], day, time: text.slice(11, 16) };
}

// "4 March 2024", "4 to 10 March 2024", or with times if it is not of whole days.
function periodText({ first, last }, withTimes = false) {
  const [from, to] = [first, last].map(dateParts);
  const whole = ({ day, month, year }) => `${day} ${month} ${year}`;
  if (withTimes && (from.time !== "00:00" || to.time !== "23:59"))
    return `${whole(from)}, ${from.time} to ${whole(to) === whole(from) ? "" : `${whole(to)}, `}${to.time}`;
  if (whole(from) === whole(to)) return whole(to);
  if (from.year !== to.year) return `${whole(from)} to ${whole(to)}`;
  return `${from.day}${from.month === to.month ? "" : ` ${from.month}`} to ${whole(to)}`;
}

function section(id, title, hint, ...children) {
  const node = element("section", "", element("h2", "", title));
  node.id = id;
  if (hint) node.append(element("p", "hint", hint));
  node.append(...children);
  return node;
}
