// The side panel. A tab stacks the sections that were added under its id, and only the open tab is kept fresh.

import { fill, h } from "../lib/dom.js";
import { refresher } from "../lib/refresher.js";

const TABS = { summary: "Summary", cycle: "Cycle", why: "Why", quota: "Quota", nodes: "Nodes", input: "Input" };
const TIMELESS = ["summary", "input"];
const PLACEHOLDERS = { why: "Select a lane, or search for a job, to see why it waits, runs or was evicted." };

export class Panels {
  #sections = [];
  #tabs = document.getElementById("tabs");
  #body = document.getElementById("panel");
  #placeholder = h("p", { class: "empty" });
  #opened = null;

  constructor(page) {
    this.page = page;
    fill(
      this.#tabs,
      Object.entries(TABS).map(([id, title]) => tabButton(id, title)),
    );
    this.#tabs.addEventListener("keydown", (event) => this.#step(event));
    page.view.watch(["tab", "cycle"], () => this.#open());
    page.view.watch(["selected"], () => this.current === "why" && this.#body.scrollTo(0, 0));
    page.on("cycles", () => this.#grown());
    page.on("findings", () => this.#opened && this.refresh());
    page.on("status", () => this.current === "summary" && this.refresh());
  }

  /** A bare permalink opens on its cycle. */
  get current() {
    const { tab, cycle } = this.page.view.get();
    if (Object.hasOwn(TABS, tab)) return tab;
    return cycle === null ? "summary" : "cycle";
  }

  add({ id, order = 0, opensOn = [], watch = [], render }) {
    const section = { id, order, opensOn, watch, element: h("div", { class: "panel-section" }) };
    const show = (content) => {
      const focused = section.element.contains(document.activeElement) && document.activeElement;
      fill(section.element, content);
      if (focused) (document.getElementById(focused.id) ?? this.#body).focus({ preventScroll: true });
      this.#fillGap();
    };
    const work = async (signal) => {
      const state = this.page.view.get();
      section.waiting = watch.includes("cycle") && !this.#reached(state.cycle);
      show(section.waiting ? null : await render(state, signal));
    };
    section.refresh = refresher(work, (error) => show(h("p", { class: "error" }, error.message)));
    this.page.view.watch(watch, () => this.#opened === id && this.current === id && section.refresh());
    this.#sections.push(section);
    this.#sections.sort((a, b) => a.order - b.order);
  }

  /** The tab to show on selecting something of a kind, or on moving to another cycle. */
  tabFor(kind, moved) {
    if (this.current === "nodes" && ["workload", "pod"].includes(kind)) return "nodes";
    const opener = this.#sections.find((section) => section.opensOn.includes(kind));
    if (opener) return opener.id;
    return moved && TIMELESS.includes(this.current) ? "cycle" : this.current;
  }

  #reached(cycle) {
    const { firstCycle, cycles, frames } = this.page.replay;
    return cycle === null ? frames > 0 : cycle >= firstCycle && cycle <= cycles;
  }

  #open() {
    if (this.#opened === this.current) return;
    this.#opened = this.current;
    for (const tab of this.#tabs.children) {
      const open = tab.dataset.tab === this.#opened;
      tab.setAttribute("aria-selected", open);
      tab.tabIndex = open ? 0 : -1;
    }
    this.#body.setAttribute("aria-labelledby", `tab-${this.#opened}`);
    this.#placeholder.hidden = true;
    fill(
      this.#body,
      this.#shown().map((section) => fill(section.element)),
      this.#placeholder,
    );
    this.#body.scrollTop = 0;
    this.refresh();
  }

  #grown() {
    document.getElementById("tab-quota").hidden = !this.page.replay.hasKueue && this.current !== "quota";
    const { hasNodes, hasTopology } = this.page.replay;
    document.getElementById("tab-nodes").hidden = !hasNodes && !hasTopology && this.current !== "nodes";
    if (!this.#opened) return this.#open();
    for (const section of this.#shown()) {
      if (section.waiting || section.id === "summary") section.refresh();
    }
  }

  #shown() {
    return this.#sections.filter((section) => section.id === this.#opened);
  }

  refresh() {
    for (const section of this.#shown()) section.refresh();
    if (!this.#shown().length) this.#fillGap();
  }

  #fillGap() {
    const sections = this.#shown();
    const { finished, cycles } = this.page.replay;
    this.#placeholder.hidden = sections.some((section) => section.element.childElementCount);
    const missing = finished ? `This replay has no such cycle. It has ${cycles}.` : "The replay has not got there yet.";
    const usual = PLACEHOLDERS[this.#opened] ?? "Nothing to show here.";
    this.#placeholder.textContent = sections.some((section) => section.waiting) ? missing : usual;
  }

  #step(event) {
    const step = { ArrowRight: 1, ArrowLeft: -1 }[event.key];
    if (!step) return;
    event.preventDefault();
    const tabs = [...this.#tabs.children].filter((tab) => !tab.hidden);
    const next = tabs.at((tabs.indexOf(event.target) + step) % tabs.length);
    next.focus();
    next.click();
  }
}

function tabButton(id, title) {
  return h(
    "button",
    { type: "button", role: "tab", id: `tab-${id}`, "aria-controls": "panel", dataset: { tab: id } },
    title,
  );
}
