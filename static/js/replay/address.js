// The view state as a URL, and back. Links last: a parameter may be added, but keeps its meaning.
// Anything malformed falls back to its default, so an edited link still opens.

export const DEFAULTS = Object.freeze({
  cycle: null,
  selected: null, // "kind:id", such as "workload:team/job".
  tab: null,
  view: "", // "overview", or else the timeline.
  from: null, // The visible stretch in seconds. Without one, the whole replay shows.
  to: null,
  filter: "", // Lanes whose names contain this.
  show: "", // Lanes of one sort: "waiting", "evicted" or "changed".
  resource: "", // What the usage chart shows.
  scope: "", // The cohort or queue that the lanes and charts are narrowed to.
  of: "", // The cohort or queue whose usage is charted.
  flavor: "", // Whose nodes the map shows.
  nodes: "", // The part of the map that is open, as two indexes.
});

const TEXTS = ["selected", "tab", "view", "filter", "show", "resource", "scope", "of", "flavor", "nodes"];
// Beyond these, floating point can no longer tell one tick of the axis from the next.
const LONGEST_SECONDS = 1e10;
const SHORTEST_SECONDS = 5e-4;
const CYCLE = /\/cycles\/(\d{1,15})\/?$/;

export function parse(address) {
  const url = new URL(address);
  const state = { ...DEFAULTS };
  const cycle = CYCLE.exec(url.pathname);
  if (cycle) state.cycle = Number(cycle[1]);
  for (const name of TEXTS) state[name] = url.searchParams.get(name) || DEFAULTS[name];
  if (!state.selected?.includes(":")) state.selected = null;
  const [from, to] = ["from", "to"].map((name) => Number.parseFloat(url.searchParams.get(name)));
  if (Math.max(-from, to) < LONGEST_SECONDS && to - from > SHORTEST_SECONDS) Object.assign(state, { from, to });
  return state;
}

/** The path and query of `state`. Parameters of `address` that are not ours stay. */
export function format(state, address) {
  const url = new URL(address);
  const base = url.pathname.replace(CYCLE, "").replace(/\/$/, "");
  for (const name of [...TEXTS, "from", "to"]) {
    const value = state[name];
    url.searchParams.delete(name);
    if (value !== DEFAULTS[name]) url.searchParams.set(name, typeof value === "number" ? +value.toFixed(6) : value);
  }
  const query = url.search.replaceAll("%2F", "/").replaceAll("%3A", ":");
  return `${base}${state.cycle === null ? "" : `/cycles/${state.cycle}`}${query}`;
}

export function splitSelection(selected) {
  if (!selected) return null;
  const colon = selected.indexOf(":");
  return { kind: selected.slice(0, colon), id: selected.slice(colon + 1) };
}
