// Holds what the server last said and what the user has chosen, and draws the page from them.

import { watchRuns } from "./api.js";
import { Curves } from "./curves.js";
import { byId, html, onPress, show } from "./dom.js";
import { legend, penOf } from "./legend.js";
import { bottleneck, failedSaves, heading, totals } from "./overview.js";
import { poolTable } from "./pool.js";
import { processTables } from "./processes.js";

/** @type {import("./api.js").Run[]} */
let runs = [];
/** @type {Date | null} */
let lastAnswer = null;

const view = {
  inContact: true,
  /** The run whose totals and processes are shown. */
  chosen: 0,
  /** @type {Set<number>} Runs whose curves are not. */
  hidden: new Set(),
  /** @type {import("./processes.js").Order} */
  order: { key: "host", descending: false },
};

const curves = new Curves(byId("curves"));

function notices() {
  const silence = lastAnswer
    ? `The server has not answered since ${lastAnswer.toLocaleTimeString()}, and this is the last ` +
      "that it sent. The run may have ended, or its learner may be restarting. "
    : "The server does not answer. ";
  const command = html("code", {}, "greenroom dashboard RUN_DIR");
  return [
    !view.inContact && html("p", { class: "notice" }, silence, command, " shows a finished run."),
    ...runs.map(
      ({ name, error }) => error && html("p", { class: "notice bad" }, `${name}: ${error}`),
    ),
    ...runs.map(failedSaves),
  ];
}

function draw() {
  show(byId("notices"), notices());
  const run = runs[view.chosen];
  if (!run) return;
  document.title = `${run.name} · Greenroom`;
  show(byId("heading"), heading(run, view.inContact));
  show(byId("legend"), legend(runs, view));
  show(byId("totals"), totals(run));
  show(byId("bottleneck"), bottleneck(run));
  show(byId("pool"), poolTable(run));
  show(byId("processes"), processTables(run, view.order));
  curves.update(
    runs.flatMap((run, index) => (view.hidden.has(index) ? [] : { run, pen: penOf(runs, index) })),
    document.querySelector("#axis [value=train_seconds]:checked") ? "train_seconds" : "env_steps",
  );
}

byId("axis").addEventListener("change", draw);

onPress("choose", (index) => {
  view.chosen = Number(index);
  draw();
});

onPress("toggle", (index) => {
  if (!view.hidden.delete(Number(index))) view.hidden.add(Number(index));
  draw();
});

onPress("sort", (value) => {
  const key = /** @type {typeof view.order.key} */ (value);
  view.order = { key, descending: key === view.order.key && !view.order.descending };
  draw();
});

watchRuns((answer) => {
  view.inContact = answer !== null;
  if (answer) {
    if (answer.length !== runs.length) {
      const live = answer.findIndex((run) => run.status?.state === "running");
      view.chosen = Math.max(0, live);
      view.hidden.clear();
    }
    runs = answer;
    lastAnswer = new Date();
  }
  draw();
});
