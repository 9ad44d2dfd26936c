// What would admit a workload, in its Why tab. Each remedy appears once a whole replay has proven it.

import { fill, h, icon } from "../lib/dom.js";
import { getJson } from "../lib/http.js";
import { fixItem } from "./fixes.js";
import { working } from "./jobs.js";

/** @type {{workload: string, element: HTMLElement, following: AbortController} | null} */
let shown = null;

/**
 * The remedies do not depend on the cycle, so the same element serves until another workload is selected.
 * @param {any} page
 * @param {string} workload
 * @returns {HTMLElement}
 */
export function remediesFor(page, workload) {
  if (shown?.workload !== workload) {
    shown?.following.abort();
    const current = { workload, element: h("div", { class: "fixes stack tight" }), following: new AbortController() };
    shown = current;
    follow(page, workload, current.element, current.following.signal).catch((error) => {
      if (shown !== current) return;
      fill(current.element, h("p", { class: "error", role: "alert" }, error.message));
      shown = null;
    });
  }
  return /** @type {NonNullable<typeof shown>} */ (shown).element;
}

/**
 * @param {any} page
 * @param {string} workload
 * @param {HTMLElement} element
 * @param {AbortSignal} signal
 */
async function follow(page, workload, element, signal) {
  const list = h("ol", { class: "plain" });
  const line = working("Replaying the whole cluster with small changes.", null).element;
  fill(element, list, line);
  const forks = page.replay.source === "recorded" ? null : page.url("whatif/forks", { workload });
  /** @type {Map<string, HTMLElement>} */
  const items = new Map();
  let answer = { fixes: /** @type {{id: string}[]} */ ([]), note: "", done: false };
  while (!answer.done) {
    answer = await getJson(page.url("whatif/remedies", { workload, known: answer.fixes.length }), signal);
    for (const fix of answer.fixes) if (!items.has(fix.id)) items.set(fix.id, fixItem(page, fix, forks, !items.size));
    fill(
      list,
      answer.fixes.map((fix) => items.get(fix.id)),
    );
  }
  const attributes = { type: "button", class: "button small", dataset: { findFix: workload } };
  const longer = forks && page.replay.canEdit && h("p", {}, h("button", attributes, icon("wrench"), "Search longer"));
  line.replaceWith(h("p", { class: items.size ? "muted small" : "", role: "status" }, answer.note), longer || "");
}
