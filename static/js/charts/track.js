// A chart on the timeline. Its legend gives each line's value at the cursor.
//
// Plotly takes too long to follow a drag, so while the view moves the drawn chart is only
// stretched to fit, and it is drawn again once the view rests.

import { fill, h } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { onThemeChange } from "../lib/palette.js";
import { drawTrack, loadPlotly, tokenOf } from "./plot.js";
import { indexAt } from "./steps.js";

const LEAST_HEIGHT = 120;
const LEGEND_ROW = 19;
const REST_MILLISECONDS = 90;

export class ChartTrack {
  #chart = { series: [] };
  #drawn = null;
  #timer = null;
  #common = null;
  #textLabel;
  #legend = h("ul", { class: "chart-legend plain" });
  #note = h("span", { class: "muted small" });
  #plot = h("div", { class: "chart-plot", dataset: { plot: "" }, "aria-hidden": "true" });

  constructor(page, { id, title, controls = [], watch = [], textLabel = "", load }) {
    this.#textLabel = textLabel;
    this.page = page;
    this.fetch = load;
    this.element = h(
      "section",
      { class: "track", id: `track-${id}`, "aria-label": title, hidden: true },
      h("header", { class: "track-head" }, h("h2", {}, title), controls, this.#note),
      h("div", { class: "chart" }, this.#legend, this.#plot),
    );
    this.#legend.addEventListener("pointerover", ({ target }) => this.#single([...this.#legend.children].indexOf(target.closest("li"))));
    this.#legend.addEventListener("pointerleave", () => this.#single(-1));
    page.view.watch(watch, () => this.refresh());
    onThemeChange(() => (this.#drawn = null));
  }

  async load(window, signal) {
    this.#chart = (await this.fetch(window, signal)) ?? { series: [] };
    this.element.hidden = !this.#chart.series.length;
    const { series, unit, note } = this.#chart;
    // What every line would say is said once, in the heading.
    const texts = new Set(series.flatMap((line) => line.text ?? []).filter(Boolean));
    this.#common = texts.size === 1 ? [...texts][0] : null;
    const dominant = this.#common && `${this.#textLabel}${this.#common}`;
    this.#note.textContent = [unit && `in ${unit}`, dominant, note].filter(Boolean).join(" · ");
    this.#plot.style.height = `${this.#height}px`;
  }

  draw(viewport) {
    if (this.element.hidden) return;
    fill(this.#legend, this.#readings(this.page.cursor?.at ?? Infinity).map((reading) => h("li", {}, reading)));
    const drawn = this.#drawn;
    const moved = !drawn || ["from", "to", "pixels"].some((field) => drawn.viewport[field] !== viewport[field]);
    if (!moved && drawn.chart === this.#chart) return this.#stretch(viewport);
    if (drawn) this.#stretch(viewport);
    // Only movement puts the drawing off: a stream of new data must not.
    const resting = ["from", "to"].every((field) => this.viewport?.[field] === viewport[field]);
    this.viewport = viewport;
    if (this.#timer && (resting || this.page.view.get().from === null)) return;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#redraw().catch((error) => this.page.complain(error)), REST_MILLISECONDS);
  }

  pointAt(viewport, x) {
    return { lines: this.#readings(viewport.seconds(x)) };
  }

  get #height() {
    return Math.max(LEAST_HEIGHT, this.#chart.series.length * LEGEND_ROW + 4);
  }

  async #redraw() {
    const Plotly = await loadPlotly();
    this.#timer = null;
    this.#drawn = { viewport: this.viewport, chart: this.#chart };
    this.#stretch(this.viewport);
    await drawTrack(Plotly, this.#plot, this.#chart, this.viewport, this.#height);
  }

  /** Fades every line but one, so that it can be followed without telling colours apart. */
  #single(chosen) {
    this.#plot.querySelectorAll(".trace").forEach((trace, index) => trace.classList.toggle("faint", chosen >= 0 && index !== chosen));
  }

  #stretch(viewport) {
    const { from, length, pixels } = this.#drawn.viewport;
    const scale = (length / pixels) * (viewport.pixels / viewport.length);
    this.#plot.style.setProperty("--stretch", `translateX(${viewport.x(from)}px) scaleX(${scale})`);
  }

  #readings(time) {
    return this.#chart.series.map((line, place) => {
      const index = indexAt(line.x, time);
      const value = line.y[index] ?? null;
      const dominant = line.text?.[index] ?? "";
      const words = value === null ? "" : value === this.#chart.infinity ? "∞" : `${line.coarse ? "≈" : ""}${number(value)}`;
      return h(
        "span",
        { class: "reading", title: [line.name, words, dominant].filter(Boolean).join(" · ") },
        h("i", { class: line.area ? "area" : (line.dash ?? ""), style: `color: var(--${tokenOf(line, place)})` }),
        h("span", {}, line.name),
        !this.#common && dominant && h("small", {}, dominant.split("/").at(-1)),
        h("b", {}, words),
      );
    });
  }
}
