// Chooses an axis's range and its ticks.

import { compact, duration } from "./format.js";

/** @typedef {{low: number, high: number, ticks: {value: number, label: string}[]}} Axis */

const CLOCK_STEPS = [15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200, 86400];
const DAY = 86400;

/** The first of 1, 2, 5, 10 and so on that is `least` or more. @param {number} least */
function decimalStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}

/** @param {number} least In seconds. */
function clockStep(least) {
  if (least <= 10) return decimalStep(least);
  return CLOCK_STEPS.find((step) => step >= least) ?? DAY * decimalStep(least / DAY);
}

/** @type {(first: number, last: number, step: number, format: (value: number) => string) => Axis["ticks"]} */
const ticks = (first, last, step, format) =>
  Array.from({ length: last - first + 1 }, (_, index) => {
    const value = (first + index) * step;
    return { value, label: format(value) };
  });

/**
 * An axis of steps or seconds, from 0 to `high`.
 * @param {number} high
 * @param {number} count The most gaps between ticks.
 * @param {boolean} isTime
 * @returns {Axis}
 */
export function progressAxis(high, count, isTime) {
  const end = high > 0 ? high : 1;
  const step = (isTime ? clockStep : decimalStep)(end / count);
  const format = isTime ? duration : (/** @type {number} */ value) => compact(value, 6, end);
  return { low: 0, high: end, ticks: ticks(0, Math.floor(end / step), step, format) };
}

/**
 * An axis that begins and ends on a tick, and holds `low` to `high`.
 * @param {number} low
 * @param {number} high
 * @param {number} count About how many gaps between ticks.
 * @returns {Axis}
 */
export function valueAxis(low, high, count) {
  const size = Math.max(Math.abs(low), Math.abs(high));
  // A constant, give or take rounding, has no range of its own.
  if (high - low <= 1e-6 * size) {
    return size === 0 ? valueAxis(0, 1, 1) : valueAxis(Math.min(0, low), Math.max(0, high), count);
  }
  const step = decimalStep((high - low) / count);
  const [first, last] = [Math.floor(low / step), Math.ceil(high / step)];
  return {
    low: first * step,
    high: last * step,
    ticks: ticks(first, last, step, (value) => compact(value, 8, size)),
  };
}
