// Which charts there are, and what goes on each.

import { meanOf } from "./band.js";
import { Chart } from "./chart.js";
import { html } from "./dom.js";

/** @typedef {import("./api.js").Run} Run */
/** @typedef {"env_steps" | "train_seconds"} AxisKey */
/** @typedef {{key: string, group: string, title: string, bounds?: number[]}} Curve */

const GROUPS = ["Returns", "Episodes", "Throughput", "Learning", "Counts"];

/** @type {Curve[]} Any other key of metrics.jsonl gets a chart under its own name. */
const KNOWN = [
  { key: "mean_return", group: "Returns", title: "Training return" },
  { key: "eval_return", group: "Returns", title: "Evaluation return" },
  { key: "rating", group: "Returns", title: "Rating within the pool" },
  { key: "stage", group: "Counts", title: "Stage of the curriculum", bounds: [1] },
  { key: "steps_per_second", group: "Throughput", title: "Steps per second", bounds: [0] },
  { key: "actors", group: "Throughput", title: "Actors", bounds: [0, 4] },
  { key: "learner_busy", group: "Throughput", title: "Learner busy", bounds: [0, 1] },
  { key: "policy_lag", group: "Throughput", title: "Policy lag", bounds: [0] },
  { key: "replay_items", group: "Throughput", title: "Replay items", bounds: [0] },
  { key: "samples_per_insert", group: "Throughput", title: "Samples per insert", bounds: [0] },
  { key: "mean_length", group: "Counts", title: "Episode length", bounds: [0] },
  { key: "episodes", group: "Counts", title: "Episodes", bounds: [0] },
  { key: "updates", group: "Counts", title: "Updates", bounds: [0] },
  { key: "discarded_steps", group: "Counts", title: "Discarded steps", bounds: [0] },
  { key: "search_steps", group: "Counts", title: "Search steps", bounds: [0] },
];

const NOT_CURVES = new Set([
  "env_steps",
  "eval_env_steps",
  "format_version",
  "incarnation",
  "train_seconds",
  "wall_seconds",
]);

/** @type {(runs: Run[]) => Curve[]} */
function curvesOf(runs) {
  const keys = new Set(runs.flatMap((run) => Object.keys(run.series ?? {})));
  const known = KNOWN.filter(({ key }) => keys.delete(key));
  const others = [...keys].filter((key) => !NOT_CURVES.has(key)).sort();
  return known.concat(
    others.map((key) => {
      const name = key.slice(key.indexOf("/") + 1);
      if (key.startsWith("info/")) return { key, group: "Episodes", title: name };
      if (key.startsWith("info_sum/")) return { key, group: "Episodes", title: `Sum of ${name}` };
      if (key.startsWith("return/")) return { key, group: "Returns", title: `Return of ${name}` };
      return { key, group: "Learning", title: key };
    }),
  );
}

/** @type {(run: Run, axis: AxisKey, key: string) => import("./chart.js").Point[]} */
function pointsOf(run, axis, key) {
  // Every line repeats the last evaluation. It gets one point, at the step when it began.
  const began = key === "eval_return" ? run.series?.eval_env_steps : undefined;
  const xs = (axis === "env_steps" && began) || (run.series?.[axis] ?? []);
  return (run.series?.[key] ?? [])
    .flatMap((y, index) => {
      const x = xs[index];
      const repeats = began && began[index] === began[index - 1];
      return typeof x === "number" && y !== null && !repeats ? { x, y } : [];
    })
    .sort((a, b) => a.x - b.x);
}

/**
 * A line for each group, and for each run that is in none.
 * @type {(shown: {run: Run, pen: string}[], axis: AxisKey, key: string) =>
 *   (import("./chart.js").Line & {runs: Run[]})[]}
 */
function linesOf(shown, axis, key) {
  const curves = shown
    .map(({ run, pen }) => {
      const growing = run.status?.state === "running";
      return { run, pen, growing, points: pointsOf(run, axis, key) };
    })
    .filter(({ points }) => points.length > 0);
  return curves.flatMap((curve) => {
    const { run, pen } = curve;
    const own = run.group ? curves.filter((other) => other.run.group === run.group) : [curve];
    if (own[0] !== curve) return [];
    return { name: run.group || run.name, pen, points: meanOf(own), runs: own.map((o) => o.run) };
  });
}

export class Curves {
  /** @type {Map<string, Chart>} */
  #charts = new Map();
  #groups = GROUPS.map((name) => {
    const grid = html("div", { class: "charts" });
    return { name, grid, section: html("section", { id: name }, html("h2", {}, name), grid) };
  });
  #empty = html("p", { class: "card empty", hidden: "" });

  /** @param {HTMLElement} parent */
  constructor(parent) {
    for (const { section } of this.#groups) section.hidden = true;
    parent.append(this.#empty, ...this.#groups.map(({ section }) => section));
  }

  /**
   * @param {{run: Run, pen: string}[]} shown
   * @param {AxisKey} axis
   */
  update(shown, axis) {
    const runs = shown.map(({ run }) => run);
    const ends = new Map(runs.map((run) => [run, pointsOf(run, axis, axis).at(-1)?.x ?? 0]));
    const drawn = curvesOf(runs).flatMap(({ key, group, title, bounds = [] }) => {
      const lines = linesOf(shown, axis, key);
      if (lines.length === 0) return [];
      const chart = this.#charts.get(key) ?? new Chart(key, title, bounds);
      this.#charts.set(key, chart);
      // A longer run that lacks this curve must not squeeze it.
      const end = Math.max(...lines.flatMap((line) => line.runs.map((run) => ends.get(run) ?? 0)));
      const marks = lines.flatMap(({ runs, pen }) =>
        runs
          .flatMap((run) => run.marks ?? [])
          .map((mark) => ({ x: mark[axis], pen, text: mark.text })),
      );
      chart.update({ lines, marks, end, isTime: axis === "train_seconds" });
      return { group, element: chart.element };
    });

    for (const { name, grid, section } of this.#groups) {
      const elements = drawn.filter(({ group }) => group === name).map(({ element }) => element);
      const unchanged =
        elements.length === grid.children.length &&
        elements.every((element, index) => element === grid.children[index]);
      if (!unchanged) grid.replaceChildren(...elements);
      section.hidden = elements.length === 0;
    }
    this.#empty.hidden = drawn.length > 0;
    this.#empty.textContent =
      shown.length > 0 ? "Curves appear after the first batch is learned." : "Every run is hidden.";
  }
}
