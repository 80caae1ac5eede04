import { Sizes, Timeline } from "./charts.js";
import { find, html } from "./dom.js";
import { age, latency, memory, number, tally } from "./format.js";

/** @import { Jobs, Pool } from "./types.js" */

/** All that the page shows of one pool. */
export class PoolView {
  element = find(".pool", document.importNode(/** @type {HTMLTemplateElement} */ (find("#pool")).content, true));

  #sizes = new Sizes();
  #timelines = [
    new Timeline("Requests a second", number, 2, [
      { label: "served", color: "blue", value: (s) => s.served },
      { label: "refused", color: "red", value: (s) => s.refused },
      { label: "abandoned", color: "amber", value: (s) => s.abandoned },
    ]),
    new Timeline("Mean latency", latency, 0.001, [
      { label: "in the app", color: "blue", value: (s) => (s.timed ? s.service_seconds : NaN) },
      { label: "in the queue", color: "amber", value: (s) => (s.timed ? s.wait_seconds : NaN) },
    ]),
    new Timeline("Queue", number, 2, [{ label: "waiting", color: "amber", value: (s) => s.queued }]),
    new Timeline("Concurrency", number, 2, [
      { label: "in flight", color: "blue", value: (s) => s.in_flight },
      { label: "limit", color: "grey", value: (s) => s.limit },
    ]),
    new Timeline("Workers", number, 2, [
      { label: "ready", color: "green", value: (s) => s.ready_workers },
      { label: "target", color: "grey", value: (s) => s.target_workers },
    ]),
  ];

  constructor() {
    this.#fill(".charts", [...this.#timelines, this.#sizes].map((chart) => chart.element));
  }

  /** @param {Pool} pool @param {number} now by weir's clock */
  draw(pool, now) {
    const exits = tally(pool.exits);
    this.#fill(".name", [`Pool ${pool.name}`]);
    this.#fill(".exits", [exits && `exits: ${exits}`]);
    this.#fill(".workers", workers(pool));
    this.element.classList.toggle("background", pool.background);
    if (pool.background) return;

    this.#fill(".figures", figures(pool));
    this.#fill(".decisions", decisions(pool, now));
    for (const timeline of this.#timelines) timeline.draw(pool.history);
    this.#sizes.draw(pool.throughput, pool.sized_by);
  }

  /** @param {string} selector @param {(Node | string)[]} children */
  #fill(selector, children) {
    find(selector, this.element).replaceChildren(...children);
  }
}

/** @param {Pool} pool */
function figures(pool) {
  const { served, refused } = pool.history.at(-1) ?? { served: 0, refused: 0 };
  const ready = pool.workers.filter((worker) => worker.state === "ready").length;
  return [
    figure("Served", `${number(served)}/s`, `${number(pool.requests)} in all`),
    figure("Refused", `${number(refused)}/s`, tally(pool.refused) || "none so far", refused > 0),
    figure("In flight", number(pool.in_flight), `limit ${number(pool.limit)}`),
    figure("Queued", number(pool.queued), pool.newest_first ? "newest first" : "oldest first"),
    figure("Workers", number(ready), `ready, of ${number(pool.target_workers)} wanted`, ready === 0 && pool.target_workers > 0),
    figure("Load", `${number(Math.round(100 * pool.load))}%`, "of what this pool can do", pool.load > 1),
    ...(pool.jobs ? jobFigures(pool.jobs) : []),
  ];
}

/** @param {Jobs} jobs */
function jobFigures(jobs) {
  const used = jobs.store_bytes / jobs.max_bytes;
  return [
    figure("Jobs waiting", number(jobs.waiting), "for a slot or a retry"),
    figure("Jobs running", number(jobs.running), "behind live requests"),
    figure("Oldest job", jobs.oldest_seconds ? age(1000 * jobs.oldest_seconds) : "–", "that has not ended"),
    figure("Jobs succeeded", number(jobs.succeeded), "since weir started"),
    figure("Jobs failed", number(jobs.failed), "after their last retry"),
    figure("Job store", `${number(Math.round(100 * used))}%`, `full, with ${number(jobs.kept)} answers`, used > 0.9),
  ];
}

/** @param {string} name @param {string} value @param {string} note */
function figure(name, value, note, alarming = false) {
  return html("div", "", html("dt", "", name), html("dd", alarming ? "value red" : "value", value), html("dd", "", note));
}

/** @param {Pool} pool @param {number} now */
function decisions(pool, now) {
  if (pool.decisions.length === 0) return [html("li", "empty", "None yet. weir says here why it changes the limit or the number of workers.")];
  return pool.decisions.toReversed().map(({ at, explanation, figures }) =>
    html("li", "", html("time", "", `${age(now - Date.parse(at))} ago`), html("p", "", explanation, html("small", "", figures))));
}

/** @param {Pool} pool */
function workers(pool) {
  return pool.workers.map((worker) => html("tr", "",
    html("td", "", worker.address ?? `pid ${worker.pid}`),
    html("td", { ready: "green", down: "red" }[worker.state] ?? "amber", worker.state.replace("_", " ")),
    html("td", "", String(worker.in_flight)),
    html("td", "", memory(worker.memory_bytes))));
}
