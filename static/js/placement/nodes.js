// The table of nodes against plugins for one attempt, in a dialog.

import { openDialog } from "../lib/dialog.js";
import { fill, h } from "../lib/dom.js";
import { getFragment } from "../lib/http.js";
import { refresher } from "../lib/refresher.js";

export function openNodeTable(page, pod, cycle) {
  const table = h("div", { class: "stack tight" });
  const state = h(
    "select",
    { "aria-label": "The state of the nodes" },
    h("option", { value: "" }, "As the attempt saw them"),
    h("option", { value: "untouched" }, "As the untouched dump has them"),
  );
  const filter = h("input", { type: "search", placeholder: "Filter nodes", "aria-label": "Filter nodes by name" });
  const load = async (signal) => {
    const url = page.url("placement/nodes", { pod, cycle, state: state.value, filter: filter.value });
    fill(table, await getFragment(url, signal));
  };
  const refresh = refresher(load, (error) => fill(table, h("p", { class: "error" }, error.message)));
  const controls = h("div", { class: "row", oninput: refresh }, state, filter);
  openDialog({
    title: "Nodes against plugins",
    body: h("div", { class: "stack node-dialog" }, controls, table),
    wide: true,
  });
  refresh();
}
