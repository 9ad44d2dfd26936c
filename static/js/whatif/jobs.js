// Follows a job on the server until it ends.

import { h } from "../lib/dom.js";
import { getJson, send } from "../lib/http.js";

const SHORTEST_PAUSE = 150;
const LONGEST_PAUSE = 2000;

/** Pauses that grow, since most jobs end within a second or two. */
export function pause(round) {
  return new Promise((resolve) => setTimeout(resolve, Math.min(SHORTEST_PAUSE * 1.2 ** round, LONGEST_PAUSE)));
}

/** `url` is a function, because a finding's place can move meanwhile. Gives the job's last state. */
export async function follow(url, { start, onProgress, signal }) {
  let job = start ? await send(url()) : await getJson(url(), signal);
  for (let round = 0; job.status === "running"; round++) {
    onProgress(job.progress);
    await pause(round);
    job = await getJson(url(), signal);
  }
  if (job.status === "failed") throw new Error(job.error);
  return job;
}

/** A line that says that work is going on. Its `say` changes the words and leaves the Stop button alone. */
export function working(text, onStop) {
  const words = h("span", { role: "status" }, text);
  const stop = onStop && h("button", { type: "button", class: "link", onclick: onStop }, "Stop");
  const element = h("p", { class: "row muted" }, h("span", { class: "spinner" }), words, stop);
  return { element, say: (progress) => (words.textContent = progress ? `${text} ${progress}.` : text) };
}
