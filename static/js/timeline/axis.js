// The time axis, with a strip that shows where cycles ran and what they decided.

import { h } from "../lib/dom.js";
import { counted, number, seconds } from "../lib/format.js";
import { getJson } from "../lib/http.js";
import { colour } from "../lib/palette.js";
import { prepare } from "./paint.js";

const HEIGHT = 40;
const TALLEST_BAR = 16;
const FLAG_REACH = 14;
export const TICK_GAP = 90;

export class Axis {
  canvas = h("canvas", { role: "img", "aria-label": "Time axis, with admissions and evictions" });
  ticks = [];
  /** The stretches that only repeat: {start, end, words, brief}. */
  repeats = [];

  constructor(page) {
    this.page = page;
  }

  async load(window, signal) {
    const { ticks, folds, endless } = await getJson(this.page.url("timeline/activity", window), signal);
    this.ticks = ticks;
    this.repeats = [...folds.map(folded), ...(endless ? [forEver(endless)] : [])];
  }

  draw(viewport) {
    const context = prepare(this.canvas, viewport.pixels, HEIGHT);
    const cursor = viewport.x(this.page.cursor?.at);
    for (const tick of viewport.ticks(TICK_GAP)) {
      const x = Math.round(viewport.x(tick));
      context.fillStyle = colour("line");
      context.fillRect(x, 4, 1, HEIGHT);
      context.fillStyle = colour("muted");
      const label = seconds(tick);
      const right = x + 5 + context.measureText(label).width;
      const underFlag = cursor > x - FLAG_REACH && cursor < right + FLAG_REACH;
      if (!underFlag && right < viewport.pixels) context.fillText(label, x + 5, 11);
    }
    const most = Math.max(2, ...this.ticks.map(([, , admitted, evicted]) => admitted + evicted));
    for (const [, at, admitted, evicted] of this.ticks) {
      const x = Math.round(viewport.x(at)) - 1;
      let bottom = HEIGHT;
      const bar = (height, tone) => {
        context.fillStyle = colour(tone);
        context.fillRect(x, bottom - height, 2.5, height);
        bottom -= height;
      };
      if (admitted) bar(Math.max((admitted / most) * TALLEST_BAR, 2), "good");
      if (evicted) bar(Math.max((evicted / most) * TALLEST_BAR, 2), "evicting");
      if (!admitted && !evicted) bar(3, "line-strong");
    }
  }

  describe(viewport, x) {
    const tick = this.ticks.find(([, at]) => Math.abs(viewport.x(at) - x) < 4);
    if (!tick) return ["Click for a cycle. Drag to zoom."];
    const [cycle, , admitted, evicted] = tick;
    const decided = [
      admitted && counted(admitted, this.page.replay.hasNodes ? "decision" : "admission"),
      evicted && counted(evicted, "eviction"),
    ];
    return [h("strong", {}, `Cycle ${number(cycle)}`), decided.filter(Boolean).join(", ") || "Nothing decided"];
  }
}

function folded([cycle, through, period, start, end]) {
  const same = period === 1 ? "the same" : `the same ${number(period)}, over and over`;
  const words = `Cycles ${number(cycle)} to ${number(through)}: ${same}`;
  return { start, end, words, brief: `${number(through - cycle + 1)} alike` };
}

function forEver([cycle, period, start]) {
  const same = period === 1 ? "cycle" : `${number(period)} cycles`;
  return {
    start,
    end: Infinity,
    words: `From cycle ${number(cycle)}: the same ${same}, for ever →`,
    brief: "For ever →",
  };
}
