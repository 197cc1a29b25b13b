// Numbers as text, and a few routines on lists.

const DASH = "–";
const TWO_DECIMALS = new Intl.NumberFormat("en", { maximumFractionDigits: 2 });
const THREE_DIGITS = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const COMPACT = new Intl.NumberFormat("en", { notation: "compact" });

// A count, a mean of counts or a sum of weights. Only zero reads as 0.
function amount(value) {
  if (value === 0) return "0";
  if (Math.abs(value) < 0.001) return value.toExponential(1);
  if (Math.abs(value) < 1) return THREE_DIGITS.format(value);
  return TWO_DECIMALS.format(value);
}

// A count is whole, and the mean of several needs only one decimal.
function meanCount(value) {
  return amount(Math.round(10 * value) / 10 || value);
}

// Where there is little room.
function briefAmount(value) {
  if (value !== 0 && Math.abs(value) < 0.01) return value.toExponential(0);
  return COMPACT.format(value);
}

// Only none reads as 0%, and only all as 100%.
function percent(share) {
  if (share > 0 && share < 0.0005) return "<0.1%";
  if (share < 1 && share > 0.9995) return ">99.9%";
  return `${Number((100 * share).toFixed(1))}%`;
}

function briefPercent(share) {
  if (share > 0 && share < 0.005) return "<1%";
  if (share < 1 && share >= 0.995) return ">99%";
  return `${Math.round(100 * share)}%`;
}

function rate(value) {
  if (!Number.isFinite(value)) return DASH;
  return value.toFixed(3);
}

function pValue(p) {
  if (Number.isNaN(p)) return DASH;
  if (p < 0.001) return "<0.001";
  return p.toPrecision(2);
}

function signed(value, spell) {
  if (Number.isNaN(value)) return DASH;
  if (value === 0) return spell(0);
  const sign = value < 0 ? "−" : "+";
  return sign + spell(Math.abs(value));
}

function capitalized(text) {
  return text[0].toUpperCase() + text.slice(1);
}

function counted(count, [singular, plural]) {
  return `${amount(count)} ${count === 1 ? singular : plural}`;
}

function range(length) {
  return Array.from({ length }, (_, index) => index);
}

function sum(values) {
  return values.reduce((total, value) => total + value, 0);
}

function largest(values) {
  return values.reduce((most, value) => Math.max(most, value), 0);
}

function clamp(value, low, high) {
  return Math.max(low, Math.min(value, high));
}
