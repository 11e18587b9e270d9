// One run at a glance: its name, its totals and its bottleneck.

import { bar, html } from "./dom.js";
import { counted, duration, number, percent, whole } from "./format.js";

/** @typedef {import("./api.js").Run} Run */
/** @typedef {import("./api.js").Process} Process */
/** @typedef {import("./dom.js").Child} Child */

const ENDINGS = new Map([
  ["steps", "reached its steps"],
  ["updates", "reached its updates"],
  ["seconds", "reached its time"],
  ["return", "reached its return"],
  ["human_score", "reached its score"],
  ["requested", "on request"],
  ["signal", "by a signal"],
  ["error", "by an error"],
]);

/** @type {(run: Run, inContact: boolean) => HTMLElement} */
export function stateBadge({ status }, inContact) {
  /** @type {(kind: string, text: string) => HTMLElement} */
  const badge = (kind, text) => html("span", { class: `state ${kind}` }, text);
  if (!status) return badge("bad", "unreadable");
  if (status.stop_reason === "error") return badge("bad", "failed");
  if (status.state !== "running") return badge("over", status.state);
  return inContact ? badge("live", "running") : badge("unknown", "no contact");
}

/** @type {(run: Run, inContact: boolean) => Child[]} */
export function heading(run, inContact) {
  const facts = [run.env, run.algorithm, run.status?.device];
  return [
    html("h1", { title: run.name }, run.name),
    ...facts.map((fact) => fact && html("span", { class: "tag", title: fact }, fact)),
    stateBadge(run, inContact),
  ];
}

/** @type {(run: Run) => Child} */
export function failedSaves({ name, status }) {
  if (!status?.failed_saves) return false;
  const errors = status.save_errors;
  const count = `${name}: ${counted(status.failed_saves, "save")} failed`;
  return errors.length > 0
    ? html("p", { class: "notice bad" }, `${count}: ${errors.join("; ")}`)
    : html("p", { class: "notice" }, `${count}, and the latest succeeded.`);
}

/** @type {(title: string, value: string, ...notes: Child[]) => HTMLElement} */
const total = (title, value, ...notes) =>
  html(
    "div",
    {},
    html("dt", {}, title),
    html("dd", { class: "value" }, value),
    html("dd", { class: "note" }, ...notes),
  );

/** @type {(done: number, limit: number | null | undefined, text: string) => Child[]} */
const towards = (done, limit, text) => (limit ? [`of ${text}`, bar(done / limit, "Progress")] : []);

/** @type {(run: Run) => Child[]} */
export function totals({ status, stop, pool }) {
  if (!status) return [];
  const live = status.state === "running";
  const steps = status.steps_taken ?? status.env_steps;
  const { train_seconds: seconds, seconds_left: left } = status;
  const mean = seconds > 0 ? (steps - status.discarded_steps) / seconds : null;
  const goal = typeof stop?.return === "number" && `stops at ${number(stop.return)}`;
  const evaluated = status.eval_return !== undefined;
  const timeLeft = live && left !== undefined && `about ${duration(Math.ceil(left))} left`;
  const evaluation =
    evaluated && total("Evaluation return", number(status.eval_return), goal || "last evaluation");
  const time = total(
    "Time",
    duration(seconds),
    live ? timeLeft : ENDINGS.get(status.stop_reason ?? ""),
  );
  if (steps === 0 && status.updates > 0) {
    // It learns from data alone.
    const progress = towards(status.updates, stop?.updates, number(stop?.updates));
    return [evaluation, total("Updates", number(status.updates), ...progress), time];
  }
  return [
    pool?.members?.length
      ? total("Rating", whole(pool.latest.rating), "Elo, from 0 at the start")
      : total(
          "Training return",
          number(status.mean_return),
          (!evaluated && goal) || "last 20 episodes",
        ),
    evaluation,
    total("Steps", number(steps), ...towards(steps, stop?.steps, number(stop?.steps))),
    live
      ? total("Steps per second", number(status.steps_per_second), `${number(mean)} on average`)
      : total("Steps per second", number(mean), "on average"),
    total("Updates", number(status.updates), counted(status.episodes, "episode")),
    time,
  ];
}

/** @type {(processes: Process[], key: "busy" | "items" | "capacity") => number} */
const sum = (processes, key) => processes.reduce((sum, process) => sum + (process[key] ?? 0), 0);

/** @type {(run: Run) => Child[]} */
export function bottleneck({ status, series }) {
  if (status?.state !== "running") return [];
  const actors = status.processes.filter(({ role }) => role === "actor");
  const shards = status.processes.filter(({ role }) => role === "replay");
  const actorsBusy = actors.length > 0 ? sum(actors, "busy") / actors.length : null;
  const full = sum(shards, "capacity") > 0 ? sum(shards, "items") / sum(shards, "capacity") : null;

  /** @type {(part: string, title: string, share: number | null | undefined, word: string) => HTMLElement} */
  const stage = (part, title, share, word) =>
    html(
      "li",
      { class: part === status.bottleneck ? "slowest" : "", "data-part": part },
      html("b", {}, title),
      html("span", {}, typeof share === "number" ? `${percent(share)} ${word}` : "–"),
      bar(share ?? 0, `${title}: ${word}`),
    );
  return [
    html(
      "ol",
      {},
      stage("actors", counted(status.actors, "actor"), actorsBusy, "busy"),
      stage("replay", "Replay", full, "full"),
      stage("learner", "Learner", series?.learner_busy?.at(-1), "busy"),
    ),
    html(
      "div",
      {},
      html("p", { id: "advice" }, status.advice),
      status.learning_advice && html("p", { id: "learning-advice" }, status.learning_advice),
      status.waiting_for && html("p", { class: "muted" }, `Waiting for ${status.waiting_for}.`),
    ),
  ];
}
