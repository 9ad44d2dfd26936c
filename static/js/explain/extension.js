// The Why tab for a workload. The server words it; see scheduler_core/analysis/explain.

import { getFragment } from "../lib/http.js";

export function install(page) {
  page.addPanel({
    id: "why",
    order: 30,
    opensOn: ["workload"],
    watch: ["cycle", "selected"],
    render({ cycle }, signal) {
      const selected = page.selection();
      if (selected?.kind !== "workload") return null;
      return getFragment(page.url("explain/why", { workload: selected.id, cycle }), signal);
    },
  });
}
