// Numbers as people read them.

/** @typedef {(value: number | null | undefined) => string} Format An absent value is a dash. */

/** @type {(format: (value: number) => string) => Format} */
const orDash = (format) => (value) => (typeof value === "number" ? format(value) : "–");

/** @type {(value: number, digits: number) => number} */
const round = (value, digits) => Number(value.toPrecision(digits));

/** @type {[number, string][]} */
const MULTIPLES = [
  [1e12, "T"],
  [1e9, "G"],
  [1e6, "M"],
  [1e4, "k"],
];

/**
 * Such as 0.0312, 9220, 12.3k or 1.2e−5.
 * @param {number} value
 * @param {number} digits How many are significant.
 * @param {number} [size] Chooses the notation, so that the numbers on one axis share theirs.
 */
export function compact(value, digits, size = Math.abs(round(value, digits))) {
  if (value === 0) return "0";
  const rounded = round(value, digits);
  const [from, suffix] = MULTIPLES.find(([from]) => size >= from) ?? [1, ""];
  let text = round(rounded / (suffix === "k" ? 1e3 : from), digits) + suffix;
  if (size < 1e-3 || size >= 1e15) text = rounded.toExponential().replace("+", "");
  return text.replaceAll("-", "−");
}

export const number = orDash((value) =>
  compact(value, Math.abs(value) >= 1e3 && Math.abs(value) < 1e4 ? 4 : 3),
);

export const precise = orDash((value) => compact(value, 5));

export const whole = orDash((value) => Math.round(value).toLocaleString("en"));

export const percent = orDash((share) => `${Math.round(100 * share)}%`);

/** A process that mostly waits still shows some use. */
export const cores = orDash((count) => `${(100 * count).toFixed(count < 0.0995 ? 1 : 0)}%`);

export const bytes = orDash((count) => {
  const units = ["B", "kB", "MB", "GB", "TB"];
  const rounded = round(count, 3);
  const power = Math.min(Math.floor(Math.log10(Math.max(1, rounded)) / 3), units.length - 1);
  return `${round(rounded / 1000 ** power, 3)} ${units[power]}`;
});

/** In its two largest units, such as 2h 5m. */
export const duration = orDash((seconds) => {
  if (seconds < 10) return `${round(seconds, 2)}s`;
  const total = Math.round(seconds);
  const parts = [
    { count: Math.floor(total / 86400), unit: "d" },
    { count: Math.floor(total / 3600) % 24, unit: "h" },
    { count: Math.floor(total / 60) % 60, unit: "m" },
    { count: total % 60, unit: "s" },
  ];
  const first = parts.findIndex(({ count }) => count > 0);
  return parts
    .slice(first, first + 2)
    .flatMap(({ count, unit }) => (count > 0 ? count + unit : []))
    .join(" ");
});

/** @type {(count: number, noun: string) => string} */
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
