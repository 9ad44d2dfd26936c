// The ways from a replay to the questions about time, and a waiting workload's start in its Why tab.

import { fill, h } from "../lib/dom.js";
import { getFragment } from "../lib/http.js";
import { follow, working } from "../whatif/jobs.js";

/** @type {Promise<any> | null} */
let starts = null;

/** @param {any} page The replay's `Page`. */
export function install(page) {
  const open = (/** @type {string} */ question) => () => location.assign(page.url(question));
  const usage = page.addAction({ label: "Usage", icon: "chart", onClick: open("usage") });
  const check = page.addAction({ label: "Check a configuration…", icon: "check", onClick: open("check"), menu: true });
  const link = h("a", { class: "button small primary", href: page.url("usage") }, "See who got what");
  const words = h("span", {}, "No cycle runs here, but the input records what the cluster has done.");
  const notice = page.addNotice(h("div", { class: "notice accent", id: "only-a-past" }, words, link));
  const update = () => {
    const { replay } = page;
    usage.hidden = !replay.hasRecord;
    check.hidden = !(replay.canEdit && replay.hasKueue);
    notice.hidden = !(replay.hasRecord && replay.hasReport) || replay.cycles > 0;
  };
  page.on("status", update);
  update();
  page.addPanel({
    id: "summary",
    order: 9,
    render: (/** @type {unknown} */ _, /** @type {AbortSignal} */ signal) =>
      page.replay.hasRecord && page.replay.hasReport && getFragment(page.url("panels/onward"), signal),
  });
}

/**
 * One job estimates the starts of all waiting workloads.
 * @param {any} page
 * @param {string} workload
 * @returns {HTMLElement}
 */
export function startOf(page, workload) {
  const body = h("div", { class: "stack tight" }, working("Replaying the next days several times.", null).element);
  const route = () => `/api/replays/${page.replay.id}/starts`;
  starts ??= follow(route, { start: page.replay.canEdit, onProgress: () => {}, signal: undefined });
  starts.then(
    ({ result }) => {
      const words = result?.workloads[workload]?.words ?? "Nobody has asked for an estimate yet.";
      const how = h("a", { href: page.url("starts") }, "See all start times, and how far to trust them.");
      fill(body, h("p", { role: "status" }, words), result && h("p", { class: "small" }, how));
      if (!result) starts = null;
    },
    (/** @type {Error} */ error) => {
      fill(body, h("p", { class: "error", role: "alert" }, error.message));
      starts = null;
    },
  );
  const title = h("summary", { class: "eyebrow" }, "When it will start");
  return h("details", { class: "fold why-section", id: "start", open: true }, title, body);
}
