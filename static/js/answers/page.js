// The page of a question that has no answer yet: starts its job, shows its progress, and then loads the answer.

import { fill, h } from "../lib/dom.js";
import { send } from "../lib/http.js";
import { follow, working } from "../whatif/jobs.js";

const slot = document.querySelector("[data-route]");
if (slot instanceof HTMLElement) {
  const route = slot.dataset.route ?? "";
  const start = "start" in slot.dataset;
  /** @param {Error} error */
  const complain = (error) => fill(slot, h("p", { class: "error", role: "alert" }, error.message));
  const line = working("Working on it.", start && (() => send(route, undefined, "DELETE").catch(complain)));
  fill(slot, line.element);
  follow(() => route, { start, onProgress: line.say, signal: undefined }).then(({ status }) => {
    const why = status === "none" ? "Nobody has asked this yet, and this link is read-only." : "It was stopped.";
    if (status === "done") location.reload();
    else fill(slot, h("p", { role: "status" }, why));
  }, complain);
}
