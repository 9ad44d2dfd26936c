// The node layer on a replay's page. The server words it; see scheduler_core/analysis/placement.

import { h } from "../lib/dom.js";
import { getFragment, getJson } from "../lib/http.js";
import { openNodeTable } from "./nodes.js";

const POD_LEGEND = [
  { style: "waiting", label: "Pending" },
  { style: "running", label: "On a node" },
  { style: "admitted", label: "Bound" },
  { style: "evicted", label: "Attempt failed" },
  { style: "requeued", label: "Conflict" },
  { style: "finished", label: "Ended" },
];
const AGENT_LEGEND = [
  { style: "busy", label: "Attempt" },
  { style: "admitted", label: "Bind" },
  { style: "requeued", label: "Conflict" },
  { style: "evicted", label: "Failed" },
];

export function install(page) {
  addPanels(page);
  addTracks(page);
  page.addSearch((text, signal) =>
    page.replay.hasNodes ? getJson(page.url("placement/search", { text }), signal) : { results: [], matches: 0 },
  );
}

function addPanels(page) {
  const fragment = (path, parameters, signal) => getFragment(page.url(`placement/${path}`, parameters), signal);
  const section = (...request) => (page.replay.hasNodes ? fragment(...request) : null);

  page.addPanel({ id: "summary", order: 11, render: (_, signal) => section("summary", {}, signal) });
  page.addPanel({
    id: "cycle",
    order: 21,
    watch: ["cycle"],
    render: ({ cycle }, signal) => cycle !== null && section(`cycles/${cycle}`, {}, signal),
  });
  page.addPanel({
    id: "why",
    order: 29,
    watch: ["cycle", "selected"],
    render({ cycle }, signal) {
      const { kind, id } = page.selection() ?? {};
      return kind === "workload" ? section("warning", { workload: id, cycle }, signal) : null;
    },
  });
  page.addPanel({
    id: "why",
    order: 30.5,
    opensOn: ["pod"],
    watch: ["cycle", "selected"],
    async render({ cycle }, signal) {
      const { kind, id } = page.selection() ?? {};
      if (kind === "workload") return section("gang", { workload: id, cycle }, signal);
      if (kind !== "pod") return null;
      const why = await fragment("why", { pod: id, cycle }, signal);
      const button = why.querySelector("#all-nodes");
      if (button) {
        button.onclick = () => openNodeTable(page, id, cycle);
        why.querySelector(".why-section .scroll").before(h("p", {}, button));
      }
      return why;
    },
  });
}

function addTracks(page) {
  const loader = (path, nothing) => (window, signal) =>
    page.replay.hasNodes ? getJson(page.url(`placement/${path}`, window), signal) : nothing;

  const filter = h("input", {
    type: "search",
    placeholder: "Filter pods",
    "aria-label": "Filter pods by name or node",
  });
  filter.addEventListener("input", () => page.view.set({ filter: filter.value }, { replace: true }));
  const showFilter = () => filter.value !== page.view.get().filter && (filter.value = page.view.get().filter);
  page.view.watch(["filter"], showFilter);
  showFilter();

  page.addLanes({
    id: "agent",
    title: "Volcano's agent scheduler",
    order: 20,
    legend: AGENT_LEGEND,
    load: loader("lanes/agent", {}),
  });
  page.addLanes({
    id: "pods",
    title: "Pods",
    order: 21,
    legend: POD_LEGEND,
    controls: [filter],
    load: loader("lanes/pods", {}),
  });
  page.addChart({ id: "pools", title: "Node group sizes", order: 70, load: loader("charts/pools", { series: [] }) });
  page.addChart({
    id: "pod-counts",
    title: "Pods pending and running",
    order: 71,
    load: loader("charts/pods", { series: [] }),
  });
}
