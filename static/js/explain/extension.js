// The Why tab for a workload. The server words it; see scheduler_core/analysis/explain.

import { startOf } from "../history/extension.js";
import { h, icon } from "../lib/dom.js";
import { getFragment } from "../lib/http.js";
import { remediesFor } from "../whatif/remedies.js";
import { openShrink } from "../whatif/shrink.js";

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
      if (why.querySelector("[data-awaits-start]")) why.querySelector("#remedies")?.before(startOf(page, selected.id));
      if (page.replay.canEdit && page.replay.hasReport && why.querySelector("[data-shrinkable]")) {
        const onclick = () => openShrink(page, { workload: selected.id });
        const button = h("button", { type: "button", class: "button small", onclick }, icon("shrink"), "Shrink it");
        why.firstElementChild.append(h("p", { class: "row muted small" }, button, "for a bug report"));
      }
      return why;
    },
  });

  page.addPanel({
    id: "cycle",
    order: 20.5,
    watch: ["cycle"],
    render: ({ cycle }, signal) =>
      cycle !== null && page.replay.hasKueue && getFragment(page.url(`explain/fairness/${cycle}`), signal),
  });
}
