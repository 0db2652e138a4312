// Figures as management reads them. What is unknown is null, and shows as a dash.

const UNKNOWN = "–";

function amount(value) {
  if (value === null) return UNKNOWN;
  if (value > 0 && value < 0.005) return "<0.01";
  return value.toLocaleString("en-US", { maximumFractionDigits: value < 1 ? 2 : value < 100 ? 1 : 0 });
}

function share(value) {
  if (!Number.isFinite(value)) return UNKNOWN;
  return value > 0 && value < 0.005 ? "<1%" : `${Math.round(value * 100)}%`;
}

const counted = (count, noun) => `${amount(count)} ${noun}${count === 1 ? "" : "s"}`;
