// A chart on the timeline. Its legend gives each line's value at the cursor.
//
// Plotly takes too long to follow a drag. So it draws the whole fetched window, which is wider than
// the screen; a moving view only slides and stretches that picture, and it is drawn again at rest.

import { fill, h } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { onThemeChange } from "../lib/palette.js";
import { Viewport } from "../timeline/viewport.js";
import { drawBare, loadPlotly, scaleOf, tokenOf } from "./plot.js";
import { indexAt } from "./steps.js";

const LEAST_HEIGHT = 120;
const LEGEND_ROW = 19;
const REST_MILLISECONDS = 120;

export class ChartTrack {
  #chart = { series: [] };
  #fetched = null; // The window of the chart.
  #drawn = null; // The window of the picture.
  #viewport = null;
  #movedAt = 0;
  #timer = null;
  #legendAt = null;
  #common = null;
  #legend = h("ul", { class: "chart-legend plain" });
  #note = h("span", { class: "muted small" });
  #scale = h("div", { class: "chart-scale", "aria-hidden": "true" });
  #picture = h("div", { class: "chart-picture" });
  #plot = h("div", { class: "chart-plot", dataset: { plot: "" }, "aria-hidden": "true" }, this.#picture);

  constructor(page, { id, title, controls = [], watch = [], textLabel = "", load }) {
    Object.assign(this, { page, textLabel, fetch: load });
    this.element = h(
      "section",
      { class: "track", id: `track-${id}`, "aria-label": title, hidden: true },
      h("header", { class: "track-head" }, h("h2", {}, title), controls, this.#note),
      h("div", { class: "chart" }, this.#legend, this.#scale, this.#plot),
    );
    const lineUnder = ({ target }) => [...this.#legend.children].indexOf(target.closest("li"));
    this.#legend.addEventListener("pointerover", (event) => this.#single(lineUnder(event)));
    this.#legend.addEventListener("pointerleave", () => this.#single(-1));
    page.view.watch(watch, () => this.refresh());
    onThemeChange(() => this.#redrawAtRest());
  }

  async load(window, signal) {
    this.#chart = (await this.fetch(window, signal)) ?? { series: [] };
    this.#fetched = new Viewport(window.from, window.to, window.pixels);
    const { series, unit, note } = this.#chart;
    // What every line would say is said once, in the heading.
    const texts = new Set(series.flatMap((line) => line.text ?? []).filter(Boolean));
    this.#common = texts.size === 1 ? [...texts][0] : null;
    const remarks = [unit && `in ${unit}`, this.#common && `${this.textLabel}${this.#common}`, note];
    this.#note.textContent = remarks.filter(Boolean).join(" · ");
    this.element.hidden = !series.length;
    this.#plot.style.height = `${this.#height}px`;
    this.#legendAt = null;
    this.#redrawAtRest();
  }

  draw(viewport) {
    if (this.element.hidden) return;
    const at = this.page.cursor?.at ?? Infinity;
    if (at !== this.#legendAt)
      fill(
        this.#legend,
        this.#readings(at).map((reading) => h("li", {}, reading)),
      );
    this.#legendAt = at;
    // A growing replay moves the whole view all the time, which is no reason to wait.
    const dragged = this.page.view.get().from !== null && this.#viewport && this.#viewport.from !== viewport.from;
    if (dragged) this.#movedAt = performance.now();
    this.#viewport = viewport;
    this.#stretch();
  }

  pointAt(viewport, x) {
    return { lines: this.#readings(viewport.seconds(x)) };
  }

  get #height() {
    return Math.max(LEAST_HEIGHT, this.#chart.series.length * LEGEND_ROW + 4);
  }

  #redrawAtRest() {
    if (this.#timer || this.element.hidden) return;
    this.#timer = setTimeout(() => this.#redraw().catch((error) => this.page.complain(error)), REST_MILLISECONDS / 2);
  }

  async #redraw() {
    const Plotly = await loadPlotly();
    this.#timer = null;
    if (this.element.hidden) return;
    if (performance.now() - this.#movedAt < REST_MILLISECONDS) return this.#redrawAtRest();
    const { range, levels } = scaleOf(this.#chart);
    const place = (value) => `bottom: ${((value - range[0]) / (range[1] - range[0])) * 100}%`;
    fill(
      this.#scale,
      levels.map(({ value, label }) => h("span", { style: place(value) }, label)),
    );
    this.#drawn = this.#fetched;
    this.#stretch();
    await drawBare(Plotly, this.#picture, this.#chart, this.#drawn, this.#height);
  }

  #stretch() {
    const [drawn, viewport] = [this.#drawn, this.#viewport];
    if (!drawn || !viewport) return;
    const scale = (drawn.length / drawn.pixels) * (viewport.pixels / viewport.length);
    this.#picture.style.transform = `translateX(${Math.round(viewport.x(drawn.from))}px) scaleX(${scale.toFixed(4)})`;
  }

  /** Fades every line but one, so that it can be followed without telling colours apart. */
  #single(chosen) {
    const traces = this.#picture.querySelectorAll(".trace");
    traces.forEach((trace, index) => trace.classList.toggle("faint", chosen >= 0 && index !== chosen));
  }

  #readings(time) {
    return this.#chart.series.map((line, place) => {
      const index = indexAt(line.x, time);
      const value = line.y[index] ?? null;
      const text = line.text?.[index] ?? "";
      const words = value === null ? "" : inWords(value, line, this.#chart);
      return h(
        "span",
        { class: "reading", title: [line.name, words, text].filter(Boolean).join(" · ") },
        h("i", { class: line.area ? "area" : (line.dash ?? ""), style: `color: var(--${tokenOf(line, place)})` }),
        h("span", {}, line.name),
        !this.#common && text && h("small", {}, text.split("/").at(-1)),
        h("b", {}, words),
      );
    });
  }
}

function inWords(value, line, chart) {
  if (value === chart.infinity) return "∞";
  return `${line.coarse ? "≈" : ""}${number(value, chart.unit && value < 10 ? 3 : 1)}`;
}
