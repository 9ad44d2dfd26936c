// Tracks on one time axis, under one cursor.
//
// Moving the view repaints every track at once from what it already holds, and then asks the
// server for the new window. A track has `element`, `load(window, signal)`, `draw(viewport)`,
// and `pointAt(viewport, x, event)`, which says what is under the pointer.

import { fill, h } from "../lib/dom.js";
import { number, seconds } from "../lib/format.js";
import { getJson } from "../lib/http.js";
import { onThemeChange } from "../lib/palette.js";
import { eachFrame, refresher } from "../lib/refresher.js";
import { Axis } from "./axis.js";
import { listenForGestures } from "./gestures.js";
import { Viewport, whole } from "./viewport.js";

const PREFETCH = 0.5;
const REST_MILLISECONDS = 80;

export class Timeline {
  #tracks = [];
  #pixels = 1;
  #asked = null;
  #rest = null;
  #overlay = document.getElementById("overlay");
  #folds = document.getElementById("folds");
  #cursor = document.getElementById("cursor");
  #flag = document.getElementById("cursor-flag");
  #guide = document.getElementById("guide");
  #brush = document.getElementById("brush");
  #tooltip = document.getElementById("tooltip");

  element = document.getElementById("timeline");
  dragging = false;
  draw = eachFrame(() => this.#draw());

  constructor(page) {
    this.page = page;
    this.axis = new Axis(page);
    document.getElementById("axis").prepend(this.axis.canvas);
    this.axis.refresh = this.#refresherOf(this.axis);
    this.#pixels = this.#overlay.clientWidth;
    new ResizeObserver(() => this.#resized()).observe(this.#overlay);
    listenForGestures(this);
    onThemeChange(this.draw);
    page.view.watch(["from", "to"], () => this.#moved());
    page.on("cycles", () => this.refresh());
    page.on("cursor", () => this.#followCursor());
  }

  get bounds() {
    return whole(this.page.replay.begin, this.page.replay.end);
  }

  get viewport() {
    const { from, to } = this.page.view.get().from === null ? this.bounds : this.page.view.get();
    return new Viewport(from, to, this.#pixels);
  }

  add(track, order) {
    track.order = order;
    track.refresh = this.#refresherOf(track);
    const next = this.#tracks.find((other) => other.order > order);
    document.getElementById("tracks").insertBefore(track.element, next?.element ?? null);
    this.#tracks.push(track);
    this.#tracks.sort((a, b) => a.order - b.order);
    return track;
  }

  refresh() {
    clearTimeout(this.#rest);
    this.#asked = this.viewport;
    this.draw();
    for (const track of [this.axis, ...this.#tracks]) track.refresh();
  }

  show(viewport, options) {
    const { bounds } = this;
    const { from, to } = viewport.length < bounds.to - bounds.from ? viewport.within(bounds) : { from: null, to: null };
    this.page.view.set({ from, to }, options);
  }

  /** Zooms around the cursor if it shows, and otherwise around the middle. */
  zoom(factor) {
    const { viewport } = this;
    const at = this.page.cursor?.at;
    const anchor = at >= viewport.from && at <= viewport.to ? at : viewport.seconds(viewport.pixels / 2);
    this.show(viewport.zoomed(factor, anchor));
  }

  pan(fraction) {
    this.show(this.viewport.panned(this.#pixels * fraction), { replace: true });
  }

  xOf(event) {
    return event.clientX - this.#overlay.getBoundingClientRect().left;
  }

  async click(event) {
    const at = this.viewport.seconds(this.xOf(event));
    const point = this.#pointAt(event);
    const cycle = point.cycle ?? (await getJson(this.page.url("timeline/near", { at }))).cycle;
    this.page.go({ cycle, selected: point.selected });
  }

  hover(event) {
    this.#guide.hidden = this.#tooltip.hidden = !event;
    if (!event) return;
    const x = this.xOf(event);
    const { lines = [] } = this.#pointAt(event);
    const time = h("span", { class: "muted" }, seconds(roundedFor(this.viewport, this.viewport.seconds(x))));
    fill(
      this.#tooltip,
      [...lines, time].map((line) => h("div", {}, line)),
    );
    this.#guide.style.left = `${x}px`;
    const { offsetWidth, offsetHeight } = this.#tooltip;
    const left = x + offsetWidth + 14 > this.#pixels ? event.clientX - offsetWidth - 14 : event.clientX + 14;
    const top = Math.min(event.clientY + 14, innerHeight - offsetHeight - 8);
    this.#tooltip.style.translate = `${left}px ${top}px`;
  }

  brush(x1, x2) {
    this.#brush.hidden = x1 === null;
    if (x1 !== null)
      Object.assign(this.#brush.style, { left: `${Math.min(x1, x2)}px`, width: `${Math.abs(x2 - x1)}px` });
  }

  #pointAt(event) {
    const x = this.xOf(event);
    if (event.target === this.axis.canvas) return { lines: this.axis.describe(this.viewport, x) };
    return this.#tracks.find((track) => track.element.contains(event.target))?.pointAt(this.viewport, x, event) ?? {};
  }

  #refresherOf(track) {
    const load = async (signal) => {
      const ahead = this.page.view.get().from === null ? 0 : PREFETCH;
      const { from, to, pixels } = this.viewport.padded(ahead);
      await track.load({ from, to, pixels, margin: ahead / (1 + 2 * ahead) }, signal);
      this.draw();
    };
    return refresher(load, (error) => this.page.complain(error));
  }

  /** Asks at once if the view has left what was fetched, and otherwise when it comes to rest. */
  #moved() {
    const { from, to } = this.#asked?.padded(PREFETCH) ?? {};
    if (!(from <= this.viewport.from && this.viewport.to <= to)) return this.refresh();
    clearTimeout(this.#rest);
    this.#rest = setTimeout(() => (this.dragging ? this.#moved() : this.refresh()), REST_MILLISECONDS);
    this.draw();
  }

  #resized() {
    if (this.#overlay.clientWidth === this.#pixels || !this.#overlay.clientWidth) return;
    this.#pixels = this.#overlay.clientWidth;
    this.refresh();
  }

  #followCursor() {
    const { viewport } = this;
    // On opening a link, the cursor may be off screen because its sender had it so.
    if (this.page.cursor?.moved && viewport.showing(this.page.cursor.at) !== viewport) {
      this.show(viewport.showing(this.page.cursor.at), { replace: true });
    }
    this.draw();
  }

  #draw() {
    const { viewport } = this;
    const { cursor } = this.page;
    for (const track of [this.axis, ...this.#tracks]) track.draw(viewport);
    const x = cursor ? viewport.x(cursor.at) : -1;
    this.#cursor.hidden = this.#flag.hidden = x < 0 || x > viewport.pixels;
    this.#cursor.style.left = this.#flag.style.left = `${Math.round(x)}px`;
    this.#flag.textContent = cursor ? number(cursor.cycle) : "";
    // Once there, the row of folds stays, so that the tracks do not jump as the view moves.
    if (this.axis.repeats.length) this.#folds.hidden = false;
    fill(
      this.#folds,
      this.axis.repeats.map((repeat) => band(repeat, viewport)),
    );
  }
}

function band({ start, end, words, brief }, viewport) {
  const left = Math.max(viewport.x(start), 0);
  const width = Math.min(viewport.x(end), viewport.pixels) - left;
  const style = `left: ${left}px; width: ${width}px`;
  return (
    width > 2 && h("div", { class: "fold-band", title: words, style }, width > 44 && (width > 260 ? words : brief))
  );
}

/** A time with no more digits than a pixel can tell. */
function roundedFor(viewport, time) {
  const step = 10 ** Math.min(Math.ceil(Math.log10(viewport.length / viewport.pixels)), 0);
  return Math.round(time / step) * step;
}
