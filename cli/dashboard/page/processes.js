// The tables of a live run's processes.

import { bar, html } from "./dom.js";
import { bytes, cores, counted, number, percent, whole } from "./format.js";

/** @typedef {import("./api.js").Process} Process */
/** @typedef {import("./dom.js").Child} Child */
/** @typedef {{key: keyof Process, title: string, cell: (process: Process) => Child[]}} Column */
/** @typedef {{key: keyof Process, descending: boolean}} Order */

/** Sorting brings any of thousands of actors to the top, and more rows would only slow the page. */
const MOST_ROWS = 200;

/** @type {Column} */
const HOST = {
  key: "host",
  title: "Process",
  cell: ({ host, pid }) => [
    html("span", { class: "name", title: host }, host),
    html("span", { class: "muted" }, `${pid}`),
  ],
};

/** @type {Column[]} */
const USAGE = [
  { key: "cpu", title: "CPU", cell: ({ cpu }) => [cores(cpu)] },
  { key: "resident_bytes", title: "Memory", cell: (process) => [bytes(process.resident_bytes)] },
];

/** @type {Column[]} */
const ACTOR_COLUMNS = [
  HOST,
  { key: "steps_per_second", title: "Steps/s", cell: (actor) => [number(actor.steps_per_second)] },
  { key: "busy", title: "Busy", cell: ({ busy }) => [bar(busy ?? 0, "Busy"), percent(busy)] },
  ...USAGE,
];

/** @type {Column[]} */
const REPLAY_COLUMNS = [
  HOST,
  {
    key: "items",
    title: "Items",
    cell: ({ items, capacity }) => [
      number(items),
      html("span", { class: "muted" }, `of ${number(capacity)}`),
    ],
  },
  { key: "bytes", title: "Data", cell: (shard) => [bytes(shard.bytes)] },
  ...USAGE,
];

/** @type {Column[]} */
const OTHER_COLUMNS = [HOST, { key: "role", title: "Role", cell: ({ role }) => [role] }, ...USAGE];

const collator = new Intl.Collator("en", { numeric: true });

/** @type {(order: Order) => (a: Process, b: Process) => number} */
const comparing =
  ({ key, descending }) =>
  (a, b) => {
    const difference =
      key === "host" ? collator.compare(a.host, b.host) : Number(a[key] ?? 0) - Number(b[key] ?? 0);
    return (descending ? -1 : 1) * (difference || a.pid - b.pid);
  };

/** @type {(column: Column, order: Order) => HTMLElement} */
function sortingHead({ key, title }, order) {
  const direction = order.descending ? "descending" : "ascending";
  return html(
    "th",
    { "aria-sort": key === order.key ? direction : "none" },
    html("button", { name: "sort", value: key }, title),
  );
}

/** @type {(columns: Column[], processes: Process[], order?: Order) => HTMLElement} */
function table(columns, processes, order) {
  const heads = columns.map((column) =>
    order ? sortingHead(column, order) : html("th", {}, column.title),
  );
  const rows = processes
    .sort(comparing(order ?? { key: "host", descending: false }))
    .slice(0, MOST_ROWS)
    .map((process) =>
      html(
        "tr",
        {},
        ...columns.map(({ cell }) => html("td", {}, html("div", {}, ...cell(process)))),
      ),
    );
  return html(
    "div",
    { class: "card scroll" },
    processes.length === 0
      ? html("p", { class: "empty" }, "None has joined.")
      : html("table", {}, html("thead", {}, html("tr", {}, ...heads)), html("tbody", {}, ...rows)),
  );
}

/** @type {(id: string, title: string, note: string, content: Child) => HTMLElement} */
const section = (id, title, note, content) =>
  html("section", { id }, html("h2", {}, title, html("span", {}, note)), content);

/** @type {(processes: Process[]) => string} */
function census(processes) {
  const hosts = counted(new Set(processes.map(({ host }) => host)).size, "host");
  const cut = processes.length > MOST_ROWS ? `the first ${MOST_ROWS} of ` : "";
  return processes.length === 0 ? "" : `${cut}${whole(processes.length)} on ${hosts}`;
}

/**
 * @param {import("./api.js").Run} run
 * @param {Order} order Of the actors.
 */
export function processTables({ status }, order) {
  if (status?.state !== "running") return [];
  const having = (/** @type {string[]} */ ...roles) =>
    status.processes.filter(({ role }) => roles.includes(role));
  const [actors, shards] = [having("actor"), having("replay")];
  const others = having("learner", "follower", "evaluator");
  return [
    section("actors", "Actors", census(actors), table(ACTOR_COLUMNS, actors, order)),
    section("replay", "Replay", census(shards), table(REPLAY_COLUMNS, shards)),
    section("learner", "Learner", "", table(OTHER_COLUMNS, others)),
  ];
}
