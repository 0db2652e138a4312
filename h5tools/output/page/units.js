// Quantities and times as text. A unit is a function that picks the multiple in which a value reads
// best, such as MiB, and returns that multiple's size and name.

function scaledUnit(base, names, most = base) {
  return (value) => {
    let power = 0;
    while (power + 1 < names.length && value >= (most - 0.5) * base ** power) power++;
    return { size: base ** power, name: names[power] };
  };
}

const sizeNames = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
const units = {
  bytes: scaledUnit(1024, sizeNames),
  rate: scaledUnit(
    1024,
    sizeNames.map((name) => `${name}/s`),
  ),
  watts: scaledUnit(1000, ["W", "kW", "MW"], 100000),
  cpus: () => ({ size: 1, name: "CPUs" }),
  gpus: () => ({ size: 1, name: "GPUs" }),
  percent: () => ({ size: 0.01, name: "%" }),
};

// "6,400" or "0.25"
const countText = (number) => number.toLocaleString("en-US", { maximumSignificantDigits: 10 });

function quantityText(number, name) {
  if (name === "%") return `${countText(number)}%`;
  return `${countText(number)} ${number === 1 ? name.replace(/PUs$/, "PU") : name}`;
}

// For an axis, which has little room: "20k CPUs", "5e-5 CPUs".
function tickText(number, name) {
  if (number > 0 && number < 0.001)
    return `${Number(number.toPrecision(2)).toExponential()} ${name}`;
  if (number < 10000 || (name === "W" && number < 100000)) return quantityText(number, name);
  const short = number.toLocaleString("en-US", {
    notation: "compact",
    maximumSignificantDigits: 3,
  });
  return name === "%" ? `${short}%` : `${short} ${name}`;
}

function withUnit(value, unit) {
  if (!Number.isFinite(value)) return "–";
  const { size, name } = unit(value);
  const number = value / size;
  const digits = number >= 1000 ? Math.round(number) : Number(number.toPrecision(3));
  return quantityText(digits, name);
}

// "0", "45s", "4m 5s", "2h" or "1d 3h 20m"
function timeText(seconds) {
  const parts = [];
  let rest = Math.round(seconds);
  for (const [length, name] of [
    [86400, "d"],
    [3600, "h"],
    [60, "m"],
    [1, "s"],
  ]) {
    if (rest >= length) parts.push(Math.floor(rest / length) + name);
    rest %= length;
  }
  return parts.join(" ") || "0";
}

const spanText = ({ from, to }) => `${timeText(from)} to ${timeText(to)}`;

const timeTicks = [
  ...[1, 60].flatMap((unit) => [1, 2, 5, 10, 15, 30].map((count) => count * unit)),
  ...[1, 2, 3, 6, 12].map((hours) => hours * 3600),
  ...[1, 2, 5, 10, 20, 50, 100, 1000, 10000, 100000].map((days) => days * 86400),
];
