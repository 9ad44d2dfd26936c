// The page of one replay, as its parts see it. Each part has an `install(page)` that adds
// its panels, tracks and actions here, and reads and changes the view through `page.view`.

import { ChartTrack } from "../charts/track.js";
import { toast } from "../lib/dialog.js";
import { h, icon } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { getJson } from "../lib/http.js";
import { refresher } from "../lib/refresher.js";
import { LaneTrack } from "../timeline/lanes.js";
import { Timeline } from "../timeline/timeline.js";
import { splitSelection } from "./address.js";
import { Findings } from "./findings.js";
import { Panels } from "./panels.js";
import { Search } from "./search.js";
import { View } from "./view.js";

export class Page {
  #listeners = { status: [], cycles: [], findings: [], cursor: [] };
  #complaint = null;

  view = new View();
  findings;
  /** The current cycle's place: {cycle, at, previous, next, previousDecision, nextDecision}. Null until that cycle exists. */
  cursor;

  constructor(replay) {
    this.replay = replay;
    this.findings = replay.findings;
    this.cursor = replay.cursor;
    this.timeline = new Timeline(this);
    this.panels = new Panels(this);
    this.search = new Search(this);
    this.findingList = new Findings(this);
    const locate = refresher(
      (signal) => this.#locate(signal),
      (error) => this.complain(error),
    );
    this.view.watch(["cycle"], locate);
    this.on("cycles", locate);
    document.addEventListener("click", (event) => this.#followLink(event));
  }

  url(path, parameters = {}) {
    const given = Object.entries(parameters).filter(
      ([, value]) => value !== null && value !== undefined && value !== "",
    );
    return `/r/${this.replay.id}/${path}${given.length ? `?${new URLSearchParams(given)}` : ""}`;
  }

  on(event, listener) {
    this.#listeners[event].push(listener);
  }

  emit(event) {
    for (const listener of this.#listeners[event]) listener(this.replay);
  }

  /** Moves to a cycle, a selection or a tab, and opens the panel that has most to say about it. */
  go({ cycle, selected, tab }, options) {
    const patch = {};
    if (cycle !== null && cycle !== undefined) patch.cycle = cycle;
    if (selected) patch.selected = selected;
    patch.tab = tab ?? this.panels.tabFor(splitSelection(selected)?.kind, "cycle" in patch);
    this.view.set(patch, options);
  }

  select(kind, id) {
    this.go({ selected: `${kind}:${id}` });
  }

  selection() {
    return splitSelection(this.view.get().selected);
  }

  cycleLink(cycle, text = `cycle ${number(cycle)}`) {
    return h("a", { href: this.url(`cycles/${cycle}`), dataset: { cycle } }, text);
  }

  workloadLink(key) {
    const name = this.replay.names[key] ?? key.split("/").at(-1);
    return h("button", { type: "button", class: "link", title: key, dataset: { select: `workload:${key}` } }, name);
  }

  complain(error) {
    // Every track fails at once when the server goes away. Say so once.
    if (this.#complaint === error.message) return;
    this.#complaint = error.message;
    setTimeout(() => (this.#complaint = null), 5000);
    toast(error.message);
    if (error instanceof TypeError) console.error(error);
  }

  /** A section of a tab: {id of the tab, order, opensOn: kinds, watch: fields of the view, render(state, signal)}. */
  addPanel(panel) {
    this.panels.add(panel);
  }

  /** {id, title, order, legend, controls, load(window, signal)}, where `load` gives a `LanePage` of timeline/lanes.py. */
  addLanes(track) {
    return this.timeline.add(new LaneTrack(this, track), track.order ?? 20);
  }

  /** {id, title, order, controls, watch, load(window, signal)}, where `load` gives a `Chart` of timeline/charts.py. */
  addChart(track) {
    return this.timeline.add(new ChartTrack(this, track), track.order ?? 70);
  }

  addSearch(source) {
    this.search.sources.push(source);
  }

  addFindingAction(build) {
    this.findingList.extend("actions", build);
  }

  addFindingDetail(build) {
    this.findingList.extend("details", build);
  }

  addNotice(node) {
    document.getElementById("notices").append(node);
    return node;
  }

  addAction({ label, icon: name, onClick, menu = false }) {
    const button = h("button", { type: "button", class: "button", onclick: onClick }, name && icon(name), label);
    document.getElementById(menu ? "menu-actions" : "actions").append(button);
    return button;
  }

  async #locate(signal) {
    const { cycle } = this.view.get();
    const known = cycle !== null && cycle >= this.replay.firstCycle && cycle <= this.replay.cycles;
    const moved = this.cursor !== null && this.cursor.cycle !== cycle;
    // A permalink's document brings its place along.
    const given = this.replay.cursor?.cycle === cycle && this.replay.cursor;
    this.replay.cursor = null;
    const place = known && (given || (await getJson(this.url(`timeline/cycles/${cycle}`), signal)));
    this.cursor = place ? { ...place, moved } : null;
    this.emit("cursor");
  }

  #followLink(event) {
    const link = event.target.closest("[data-cycle], [data-select], [data-tab]");
    if (!link || (link.href && (event.ctrlKey || event.metaKey || event.shiftKey))) return;
    event.preventDefault();
    const { cycle, select, tab } = link.dataset;
    link.closest("dialog")?.close();
    this.go({ cycle: cycle ? Number(cycle) : null, selected: select, tab });
  }
}
