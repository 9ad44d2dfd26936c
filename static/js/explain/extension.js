// The Why tab for a workload. The server words it; see scheduler_core/analysis/explain.

import { getFragment } from "../lib/http.js";
import { remediesFor } from "../whatif/remedies.js";

const SETTLED_MS = 1500; // The timeline goes first.

export function install(page) {
  // Only a head start: if it fails, the first explanation does the loading itself.
  setTimeout(() => page.replay.hasKueue && fetch(page.url("explain/prepare")).catch(() => {}), SETTLED_MS);

  page.addPanel({
    id: "why",
    order: 30,
    opensOn: ["workload"],
    watch: ["cycle", "selected"],
    async render({ cycle }, signal) {
      const selected = page.selection();
      if (selected?.kind !== "workload") return null;
      const why = await getFragment(page.url("explain/why", { workload: selected.id, cycle }), signal);
      why.querySelector("#remedies > .stack")?.append(remediesFor(page, selected.id));
      return why;
    },
  });
}
