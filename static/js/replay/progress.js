// How the run is going: in the top bar, and in a notice until it is done.

import { badge, fill, h, icon } from "../lib/dom.js";
import { counted, seconds } from "../lib/format.js";
import { send } from "../lib/http.js";

export function install(page) {
  const text = h("p");
  const sign = h("span", { class: "row" });
  const onclick = () => send(`/api/replays/${page.replay.id}/cancel`).catch((error) => page.complain(error));
  const cancel = h("button", { type: "button", class: "button small", onclick }, "Cancel the run");
  const notice = page.addNotice(h("div", { id: "progress", hidden: true }, sign, text, cancel));

  const update = () => {
    const { replay } = page;
    const [tone, words] = standing(replay);
    Object.assign(notice, { hidden: !words, className: `notice ${tone}` });
    text.textContent = words ?? "";
    if (sign.dataset.tone !== tone) fill(sign, tone === "accent" ? h("span", { class: "spinner" }) : icon("warning"));
    sign.dataset.tone = tone;
    cancel.hidden = replay.finished || !replay.owned;
    fill(
      document.getElementById("source"),
      badge(replay.source === "recorded" ? "Recorded" : replay.estimated ? "Estimated" : "Simulated", replay.source),
    );
    document.getElementById("report").hidden = !replay.hasReport;
    const status = document.getElementById("status");
    status.dataset.status = replay.status;
    if (status.textContent !== STATUSES[replay.status]) status.textContent = STATUSES[replay.status];
  };
  page.on("status", update);
  page.on("cycles", update);
}

const STATUSES = { queued: "Queued", running: "Running", done: "Done", failed: "Failed", cancelled: "Cancelled" };

function standing({ status, error, cycles, begin, end, connection, hasReport, capped }) {
  const extent = `${counted(cycles, "cycle")}, over ${seconds(end - begin)} of the cluster's time`;
  if (connection === "refused") return ["bad", "You no longer have access to this replay."];
  if (status === "failed") return ["bad", `The replay failed after ${counted(cycles, "cycle")}. ${error ?? ""}`];
  if (status === "cancelled") return ["warn", `Cancelled after ${extent}.`];
  if (status === "done") {
    return [
      "warn",
      capped
        ? `Stopped at the cap of ${counted(cycles, "cycle")}, with more to come. Raise the cap under Input.`
        : null,
    ];
  }
  if (connection === "lost") return ["warn", "The connection dropped. Trying again; the replay goes on meanwhile."];
  if (status === "queued") return ["accent", "Waiting for a worker."];
  return [
    "accent",
    hasReport ? "Checking whether ties or timing would change the outcome." : `Replaying: ${extent}, so far.`,
  ];
}
