// The table of runs, which is also the charts' legend.

import { html } from "./dom.js";
import { duration, number } from "./format.js";
import { stateBadge } from "./overview.js";

/** @typedef {import("./api.js").Run} Run */

const COLOURS = 8;
const DASHES = 3;

/**
 * The classes that give a run's lines their look. A group has one.
 * @type {(runs: Run[], index: number) => string}
 */
export function penOf(runs, index) {
  const owners = runs.map((run, own) => run.group || own);
  const number = [...new Set(owners)].indexOf(owners[index]);
  return `colour-${number % COLOURS} dash-${Math.floor(number / COLOURS) % DASHES}`;
}

/**
 * @param {Run[]} runs
 * @param {{chosen: number, hidden: Set<number>, inContact: boolean}} view
 */
export function legend(runs, { chosen, hidden, inContact }) {
  if (runs.length < 2) return [];
  const grouped = runs.some((run) => run.group);
  const rows = runs.map((run, index) => {
    const { status } = run;
    const toggle = html("button", {
      name: "toggle",
      value: index,
      class: `toggle ${penOf(runs, index)}`,
      title: "Show or hide its curves",
      "aria-label": `Curves of ${run.name}`,
      "aria-pressed": !hidden.has(index),
    });
    const choose = html(
      "button",
      { name: "choose", value: index, class: "name", title: run.name },
      run.name,
    );
    const figures = [
      number(status?.env_steps),
      duration(status?.train_seconds),
      number(status?.mean_return),
      number(status?.eval_return),
    ];
    return html(
      "tr",
      { "aria-current": index === chosen },
      html("td", { class: "text" }, html("div", { class: "run" }, toggle, choose)),
      grouped && html("td", { class: "text" }, run.group),
      html("td", { class: "text" }, run.env),
      html("td", { class: "text" }, run.algorithm),
      html("td", { class: "text" }, stateBadge(run, inContact)),
      ...figures.map((figure) => html("td", {}, figure)),
    );
  });
  const heads = [
    ...["Run", ...(grouped ? ["Group"] : []), "Environment", "Algorithm", "State"].map((t) =>
      html("th", { class: "text" }, t),
    ),
    ...["Steps", "Time", "Return", "Evaluation"].map((title) => html("th", {}, title)),
  ];
  return [
    html("table", {}, html("thead", {}, html("tr", {}, ...heads)), html("tbody", {}, ...rows)),
  ];
}
