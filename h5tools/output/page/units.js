// A unit picks, for a value, the multiple of itself in which that reads best.

function scaledUnit(base, names) {
  return (value) => {
    let power = 0;
    while (power + 1 < names.length && value >= base ** (power + 1)) power++;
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
  watts: scaledUnit(1000, ["W", "kW", "MW"]),
  cpus: () => ({ size: 1, name: "CPUs" }),
  percent: () => ({ size: 0.01, name: "%" }),
};

function quantityText(number, name) {
  if (name === "%") return `${number}%`;
  return `${number} ${number === 1 && name === "CPUs" ? "CPU" : name}`;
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
