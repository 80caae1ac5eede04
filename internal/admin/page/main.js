// Asks for /status every second and shows it. weir keeps the history, so the
// page has nothing to lose when it is reloaded or the connection drops.

import { find } from "./dom.js";
import { age } from "./format.js";
import { PoolView } from "./pool.js";

/** @import { Status } from "./types.js" */

const interval = 1000;
const timeout = 4000;

/** @type {Map<string, PoolView>} */
const views = new Map();
/** @type {Status | undefined} */
let latest;
let heard = Date.now();

async function poll() {
  try {
    const response = await fetch("status?history=300", { cache: "no-store", signal: AbortSignal.timeout(timeout) });
    if (!response.ok) throw new Error(response.statusText);
    latest = await response.json();
    heard = Date.now();
    find("#lost").hidden = true;
  } catch {
    find("#lost").textContent = `No answer from weir for ${age(Date.now() - heard)}. What is shown is out of date. Still trying.`;
    find("#lost").hidden = false;
  }
  setTimeout(poll, interval);
  draw();
}

function draw() {
  const [state, color] = describe();
  find("#state").textContent = state;
  find("#state").className = `badge ${color}`;
  document.title = `weir: ${state}`;
  if (!latest) return;

  const now = Date.parse(latest.now);
  find("#about").textContent = `up ${age(now - Date.parse(latest.started))} · ${latest.version}`;
  for (const pool of latest.pools) {
    const view = views.get(pool.name) ?? new PoolView();
    if (!view.element.isConnected) find("main").append(view.element);
    views.set(pool.name, view);
    view.draw(pool, now);
  }
}

/** Returns weir's state in a word or two, and a color for it. */
function describe() {
  if (!latest || !find("#lost").hidden) return ["disconnected", "red"];
  if (latest.draining) return ["draining", "amber"];
  return latest.ready ? ["ready", "green"] : ["not ready", "red"];
}

await poll();
addEventListener("resize", draw);
