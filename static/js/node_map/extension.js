// The Nodes tab: who holds the nodes at the cursor's cycle. The server draws it.

import { getFragment } from "../lib/http.js";

/** @param {any} page */
export function install(page) {
  page.addPanel({
    id: "nodes",
    watch: ["cycle", "selected", "flavor", "nodes"],
    /**
     * @param {{cycle: number | null, selected: string | null, flavor: string, nodes: string}} view
     * @param {AbortSignal} signal
     */
    render({ cycle, selected, flavor, nodes }, signal) {
      const source = page.replay.hasTopology && page.selection()?.kind !== "pod" ? "topology" : "pods";
      return getFragment(page.url(`nodes/${source}`, { cycle, selected, flavor, nodes }), signal);
    },
  });

  const panel = /** @type {HTMLElement} */ (document.getElementById("panel"));
  panel.addEventListener("click", ({ target }) => {
    const part = target instanceof Element && target.closest("[data-nodes]");
    if (part) page.view.set({ nodes: part.getAttribute("data-nodes") });
  });
  panel.addEventListener("change", ({ target }) => {
    if (target instanceof HTMLSelectElement && target.id === "map-flavor")
      page.view.set({ flavor: target.value, nodes: "" });
  });
}
