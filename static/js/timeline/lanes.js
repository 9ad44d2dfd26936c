// A track of lanes. Only the rows in sight, and a screenful around them, are fetched and drawn.
// The lanes are one canvas, which stays put while their names scroll beside it.

import { h, iconButton } from "../lib/dom.js";
import { seconds } from "../lib/format.js";
import { colour, onThemeChange } from "../lib/palette.js";
import { eachFrame } from "../lib/refresher.js";
import { TICK_GAP } from "./axis.js";
import { LaneNames, ROW } from "./names.js";
import { MARK_SPACING, paintArrow, paintMark, paintSpan, prepare, swatch } from "./paint.js";

const SPARE_ROWS = 20;
const MOST_ARROWS = 60; // Beyond this, only those of the cursor and the selection show.

export class LaneTrack {
  #window = { total: 0, offset: 0, rows: [], arrows: [] };
  #asked = null;
  #revealed = null;
  #canvas = h("canvas", { dataset: { plot: "" }, "aria-hidden": "true" });
  #names;
  #sheet = h("div", { class: "lane-sheet" }, this.#canvas);
  #scroller = h("div", { class: "lanes" }, this.#sheet);
  #empty = h("p", { class: "empty", hidden: true }, "No lane matches.");

  constructor(page, { id, title, legend = [], controls = [], load }) {
    this.page = page;
    this.fetch = load;
    this.#names = new LaneNames(page);
    this.#sheet.append(this.#names.element);
    const taller = iconButton("chevron", "Show more lanes at once", {
      class: "button quiet small square taller",
      "aria-pressed": "false",
      onclick: () => taller.setAttribute("aria-pressed", this.#scroller.classList.toggle("tall")),
    });
    this.element = h(
      "section",
      { class: "track", id: `track-${id}`, "aria-label": title, hidden: true },
      h(
        "header",
        { class: "track-head" },
        h("h2", {}, title),
        controls.length ? [controls, taller, legendOf(legend)] : [legendOf(legend), taller],
      ),
      this.#scroller,
      this.#empty,
    );
    const moved = eachFrame(() => this.#scrolled());
    this.#scroller.addEventListener("scroll", moved, { passive: true });
    new ResizeObserver(moved).observe(this.#scroller);
    page.view.watch(["filter", "show", "scope"], () => {
      this.#scroller.scrollTop = 0;
      this.refresh();
    });
    page.view.watch(["selected"], () => this.refresh());
    page.on("cursor", () => this.#subject() !== this.#asked && this.refresh());
  }

  async load(window, signal) {
    const { filter, show, scope } = this.page.view.get();
    const selected = (this.#asked = this.#subject());
    const { first, count } = this.#inSight();
    const rows = { offset: Math.max(first - SPARE_ROWS, 0), limit: Math.max(count, 20) + 2 * SPARE_ROWS };
    const reveal = selected && selected !== this.#revealed ? 1 : null;
    const answer = await this.fetch({ ...window, ...rows, filter, show, scope, selected, reveal }, signal);
    this.#window = { offset: 0, arrows: [], rows: [], ...answer };
    this.#window.total ??= this.#window.rows.length;
    const { total } = this.#window;
    // A track that the user has filtered to nothing stays, or its filter would vanish with it.
    const filtered = (filter || show || scope) && answer.rows && this.element.querySelector("input, select");
    this.element.hidden = !total && !filtered;
    this.#empty.hidden = total > 0;
    this.#sheet.style.height = `${total * ROW}px`;
    this.#reveal(selected);
    this.#names.show(this.#window, this.#row(this.#inSight().first));
    this.element.classList.toggle("overflowing", total * ROW > this.#scroller.clientHeight);
  }

  draw(viewport) {
    this.viewport = viewport;
    if (this.element.hidden) return;
    const { clientHeight: height, scrollTop } = this.#scroller;
    const context = prepare(this.#canvas, viewport.pixels, height);
    const middleOf = (index) => Math.round(index * ROW + ROW / 2 - scrollTop);
    const x = (time) => Math.min(Math.max(viewport.x(time ?? Infinity), -10), viewport.pixels + 10);
    const { first, count } = this.#inSight();
    const indexes = Array.from({ length: count }, (_, step) => first + step).filter((index) => this.#row(index));

    context.fillStyle = colour("grid");
    for (const tick of viewport.ticks(TICK_GAP)) context.fillRect(Math.round(viewport.x(tick)), 0, 1, height);
    for (const index of indexes) {
      for (const [from, to, style, text] of this.#row(index).spans ?? []) {
        if (x(to) > 0 && x(from) < viewport.pixels) paintSpan(context, style, x(from), x(to), middleOf(index), text);
      }
    }
    const { selected } = this.page.view.get();
    const few = this.#window.arrows.length <= MOST_ARROWS;
    for (const { at, from, to } of this.#window.arrows) {
      const inSight = x(at) > 0 && [from, to].some((index) => index >= first && index < first + count);
      const current = at === this.page.cursor?.at;
      if (inSight && (few || current || [from, to].some((index) => this.#row(index)?.id === selected))) {
        paintArrow(context, x(at), middleOf(from), middleOf(to), current);
      }
    }
    for (const index of indexes) {
      for (const { mark, left } of placed(this.#row(index), viewport))
        paintMark(context, mark[1], left, middleOf(index));
    }
  }

  pointAt(viewport, x, event) {
    const row = this.#row(Math.floor((event.clientY - this.#sheet.getBoundingClientRect().top) / ROW));
    if (!row || row.scope || (row.group && !row.spans?.length)) return {};
    const name = h("strong", {}, row.label);
    const mark = placed(row, viewport).find(({ left }) => Math.abs(left - x) <= MARK_SPACING / 2)?.mark;
    if (mark) {
      const [, , cycle, text] = mark;
      return { selected: row.id, cycle, lines: [name, cycle === null ? text : `${text}, in cycle ${cycle}`] };
    }
    const time = viewport.seconds(x);
    const span = row.spans?.find(([from, to]) => from <= time && time < (to ?? Infinity));
    return { selected: row.id, lines: [name, span && spanInWords(span, this.page.replay.phases)].filter(Boolean) };
  }

  /** What to keep in sight: the selection, or else the workload that the inspected cycle acted on. */
  #subject() {
    const actor = this.page.panels.current === "cycle" && this.page.cursor?.actor;
    return this.page.view.get().selected ?? (actor ? `workload:${actor}` : null);
  }

  #row(index) {
    return this.#window.rows[index - this.#window.offset];
  }

  #inSight() {
    return {
      first: Math.floor(this.#scroller.scrollTop / ROW),
      count: Math.ceil(this.#scroller.clientHeight / ROW) + 1,
    };
  }

  #scrolled() {
    if (this.viewport) this.draw(this.viewport);
    const { first, count } = this.#inSight();
    const margin = SPARE_ROWS / 2;
    const edges = [Math.max(first - margin, 0), Math.min(first + count + margin, this.#window.total - 1)];
    if (this.#window.total && edges.some((index) => !this.#row(index))) this.refresh();
  }

  /** Scrolls to a newly selected lane, once. */
  #reveal(selected) {
    const near = this.#window.rows.findIndex((row) => row.id === selected);
    const index = near >= 0 ? this.#window.offset + near : (this.#window.selected ?? null);
    if (selected === this.#revealed || (selected && index === null && !this.page.replay.finished)) return;
    this.#revealed = selected;
    const { scrollTop, clientHeight } = this.#scroller;
    if (index !== null && (index * ROW < scrollTop || (index + 1) * ROW > scrollTop + clientHeight)) {
      this.#scroller.scrollTop = Math.round(index - clientHeight / ROW / 2) * ROW;
    }
  }
}

/** Each mark with its place. Marks of one moment stand side by side, the last of them on the moment itself. */
function placed(row, viewport) {
  const marks = (row.marks ?? []).map((mark) => ({ mark, left: viewport.x(mark[0]) }));
  for (let index = marks.length - 2; index >= 0; index--) {
    const [one, next] = [marks[index], marks[index + 1]];
    if (one.mark[0] === next.mark[0]) one.left = next.left - MARK_SPACING;
  }
  // A requeue follows from its eviction, so it is the mark that gives way in a crowd.
  const crowded = ({ mark, left }, index) => mark[1] === "requeued" && left - marks[index - 1]?.left < MARK_SPACING;
  return marks.filter(
    (each, index) => !crowded(each, index) && each.left > -MARK_SPACING && each.left < viewport.pixels + MARK_SPACING,
  );
}

function spanInWords([, to, style, text], phases) {
  const words = text || (phases[style] ?? style);
  return `${words[0].toUpperCase()}${words.slice(1)}${to === null ? "" : `, until ${seconds(to)}`}`;
}

function legendOf(entries) {
  const swatches = entries.map(({ style }) => swatch(style));
  const paint = () => swatches.forEach((sample) => sample.paint());
  paint();
  onThemeChange(paint);
  return h(
    "ul",
    { class: "legend plain" },
    entries.map(({ label }, index) => h("li", {}, swatches[index].canvas, label)),
  );
}
