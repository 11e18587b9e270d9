// How each policy of a self-play pool has fared against those before it.

import { html } from "./dom.js";
import { number, percent, whole } from "./format.js";

/** @typedef {import("./api.js").Run} Run */
/** @typedef {import("./api.js").Standing} Standing */

/** @type {(player: Standing, opponent: number) => HTMLElement} */
function cell({ record }, opponent) {
  const games = record.find((entry) => entry.opponent === opponent);
  if (!games) return html("td");
  const { wins, draws, losses } = games;
  const share = (wins + draws / 2) / (wins + draws + losses);
  const title = `Won ${whole(wins)}, drew ${whole(draws)}, lost ${whole(losses)}`;
  return html("td", { title, class: share < 0.5 ? "behind" : "" }, percent(share));
}

/** @type {(run: Run) => import("./dom.js").Child[]} */
export function poolTable({ pool }) {
  if (!pool?.members?.length) return [];
  const members = [...pool.members].reverse();
  /** @type {(name: string, player: Standing) => HTMLElement} */
  const row = (name, player) =>
    html(
      "tr",
      {},
      html("td", {}, name),
      html("td", {}, whole(player.rating)),
      ...members.map((opponent) => cell(player, opponent.number)),
    );
  const heads = ["Policy at step", "Rating", ...members.map(({ env_steps }) => number(env_steps))];
  const table = html(
    "table",
    {},
    html("thead", {}, html("tr", {}, ...heads.map((head) => html("th", {}, head)))),
    html(
      "tbody",
      {},
      row("Latest", pool.latest),
      ...members.map((member) => row(number(member.env_steps), member)),
    ),
  );
  return [
    html("h2", {}, "Wins within the pool, with a draw as half"),
    html("div", { class: "card scroll" }, table),
  ];
}
