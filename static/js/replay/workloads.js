// The Kueue layer on the timeline: a lane for each workload, the shares, and usage against quota.

import { fill, h } from "../lib/dom.js";
import { getJson } from "../lib/http.js";

const LEGEND = [
  { style: "waiting", label: "Waiting" },
  { style: "reserved", label: "Reserved" },
  { style: "running", label: "Running" },
  { style: "evicting", label: "Being evicted" },
  { style: "admitted", label: "Admitted" },
  { style: "preempting", label: "Preempts" },
  { style: "evicted", label: "Evicted" },
  { style: "requeued", label: "Requeued" },
  { style: "finished", label: "Finished" },
];
const SORTS = [
  ["", "All lanes"],
  ["changed", "Something happened"],
  ["evicted", "In an eviction"],
  ["waiting", "Waiting at the end"],
];

export function install(page) {
  const { view } = page;
  const filter = h("input", {
    type: "search",
    placeholder: "Filter lanes",
    "aria-label": "Filter lanes by name",
    value: view.get().filter,
  });
  filter.addEventListener("input", () => view.set({ filter: filter.value }, { replace: true }));
  const show = chooser(page, "show", "Which lanes to show");
  const scope = chooser(page, "scope", "Cohort or queue to show");
  const holder = chooser(page, "of", "Whose usage to chart");
  const resource = chooser(page, "resource", "Resource to chart");

  const update = () => {
    const state = view.get();
    if (filter.value !== state.filter) filter.value = state.filter;
    show.offer(SORTS, state.show);
    scope.offer([["", "All queues"], ...page.replay.branches], state.scope);
  };
  view.watch(["filter", "show", "scope"], update);
  page.on("cycles", update);

  page.addLanes({
    id: "workloads",
    title: "Workloads",
    order: 10,
    legend: LEGEND,
    controls: [filter, scope.element, show.element],
    load: (window, signal) => (page.replay.hasKueue ? getJson(page.url("timeline/lanes", window), signal) : {}),
  });

  page.addChart({
    id: "shares",
    title: "Dominant resource share",
    order: 50,
    watch: ["scope"],
    textLabel: "Dominant resource: ",
    load: (window, signal) => getJson(page.url("timeline/shares", { ...window, scope: view.get().scope }), signal),
  });

  page.addChart({
    id: "local-usage",
    title: "Recent usage of LocalQueues",
    order: 55,
    load: (window, signal) => page.replay.hasLocalUsage ? getJson(page.url("timeline/local-usage", window), signal) : null,
  });

  page.addChart({
    id: "usage",
    title: "Usage against quota",
    order: 60,
    controls: [holder.element, resource.element],
    watch: ["of", "scope", "resource"],
    load: async (window, signal) => {
      const state = view.get();
      const chart = await getJson(
        page.url("timeline/usage", { ...window, of: state.of || state.scope, resource: state.resource }),
        signal,
      );
      holder.offer(page.replay.branches, chart.of);
      resource.offer(chart.resources, chart.resource);
      return chart;
    },
  });

  // Selecting a queue or a cohort charts its usage.
  view.watch(["selected"], () => {
    const { kind, id } = page.selection() ?? {};
    if (kind === "queue" || kind === "cohort") view.set({ of: `${kind}/${id}` }, { replace: true });
  });

  page.addSearch((text, signal) => getJson(page.url("timeline/search", { text }), signal));
}

/** A select that sets one field of the view. Its options are rebuilt only when they differ, so an open list stays open. */
function chooser(page, field, label) {
  const element = h("select", { "aria-label": label, onchange: () => page.view.set({ [field]: element.value }) });
  let offered = "";
  const offer = (options, value) => {
    if (offered !== String(options))
      fill(
        element,
        options.map(([key, name]) => h("option", { value: key }, name)),
      );
    offered = String(options);
    element.value = value;
  };
  return { element, offer };
}
