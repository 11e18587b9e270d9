// What the server says, and asking it again and again.

/**
 * @typedef {object} Process
 * @property {"learner" | "follower" | "replay" | "actor" | "evaluator"} role
 * @property {number} pid
 * @property {string} host
 * @property {number} [resident_bytes]
 * @property {number} [cpu] Cores in use.
 * @property {number} [steps] An actor's.
 * @property {number} [steps_per_second] An actor's.
 * @property {number} [busy] An actor's, from 0 to 1.
 * @property {number} [items] A replay shard's.
 * @property {number} [bytes] A replay shard's.
 * @property {number} [capacity] A replay shard's, in items.
 */

/**
 * @typedef {object} Status What `greenroom status --json` prints.
 * @property {"running" | "finished" | "stopped" | "not answering"} state
 * @property {string} [stop_reason]
 * @property {number} env_steps
 * @property {number} [steps_taken] With those that the learner has yet to count.
 * @property {number} discarded_steps
 * @property {number} updates
 * @property {number} episodes
 * @property {number} steps_per_second
 * @property {number} train_seconds
 * @property {number} [mean_return]
 * @property {number} [eval_return]
 * @property {number} [seconds_left]
 * @property {string} [waiting_for]
 * @property {string} [device]
 * @property {number} actors
 * @property {number} [useful_actors]
 * @property {"actors" | "replay" | "learner" | "cores" | "none"} bottleneck
 * @property {string} [advice]
 * @property {string} [learning_advice] Why the run does not learn.
 * @property {number} failed_saves
 * @property {string[]} save_errors One for each process whose last save failed.
 * @property {Process[]} processes
 */

/**
 * @typedef {object} Standing A policy's, against those of the pool that came before it.
 * @property {number} rating
 * @property {{opponent: number, wins: number, draws: number, losses: number}[]} record
 */

/**
 * @typedef {object} Pool
 * @property {(Standing & {number: number, env_steps: number})[]} members Oldest first.
 * @property {Standing} latest
 */

/**
 * @typedef {object} Run One that cannot be read has `error`, and no `status` or `series`.
 * @property {string} name
 * @property {string} [group] Shared by runs that differ only by their seeds. It may be empty.
 * @property {string} [env]
 * @property {string} [algorithm]
 * @property {{steps?: number | null, updates?: number | null, seconds?: number | null, return?: number | null}} [stop]
 * @property {Status} [status]
 * @property {Record<string, (number | null)[] | undefined>} [series] Equally long columns.
 * @property {{env_steps: number, train_seconds: number, text: string}[]} [marks] Its changes.
 * @property {Pool | null} [pool]
 * @property {string} [error]
 */

const LIVE_PAUSE_MS = 1000;
const IDLE_PAUSE_MS = 3000;
const TIMEOUT_MS = 20000;

/** @returns {Promise<Run[] | null>} Null if the server gave no good answer. */
async function fetchRuns() {
  try {
    // Unlike the page's address, this one never holds a password, which fetch() would refuse.
    const url = new URL("api/runs", location.origin + location.pathname);
    const response = await fetch(url, {
      cache: "no-store",
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    return response.ok ? (await response.json()).runs : null;
  } catch {
    return null;
  }
}

/**
 * Never gives up: a learner that restarts comes back on its port, and a finished run may resume.
 * @param {(runs: Run[] | null) => void} listener
 */
export async function watchRuns(listener) {
  const runs = await fetchRuns();
  const idle = runs?.every((run) => run.status?.state !== "running");
  setTimeout(watchRuns, idle ? IDLE_PAUSE_MS : LIVE_PAUSE_MS, listener);
  listener(runs);
}
