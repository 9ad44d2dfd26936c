// How spans, marks and arrows look. Each differs in shape as well as in colour.

import { h } from "../lib/dom.js";
import { colour } from "../lib/palette.js";

const BAR = 14;
export const MARK_SPACING = 11;
const SPRITE = 16;

let font = null;
const sprites = new Map();

/** Sizes a canvas for the screen's density, clears it, and gives a context that counts in CSS pixels. */
export function prepare(canvas, width, height) {
  const density = devicePixelRatio;
  const [wide, high] = [Math.round(width * density), Math.round(height * density)];
  if (canvas.width !== wide || canvas.height !== high) Object.assign(canvas, { width: wide, height: high });
  Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
  const context = canvas.getContext("2d");
  context.setTransform(density, 0, 0, density, 0, 0);
  context.clearRect(0, 0, width, height);
  context.font = font ??= `11px ${getComputedStyle(document.body).fontFamily}`;
  context.textBaseline = "middle";
  context.lineJoin = "round";
  return context;
}

export function paintSpan(context, style, left, right, middle, text = "") {
  const width = Math.max(right - left, 1);
  if (style === "waiting") {
    context.fillStyle = colour("waiting");
    context.fillRect(left, middle - 1, width, 2);
    return;
  }
  const tone = colour({ evicting: "evicting", busy: "line-strong" }[style] ?? "running");
  if (width < 6 || (style === "running" && !text)) {
    context.fillStyle = tone;
    context.fillRect(left, middle - BAR / 2, width, BAR);
    return;
  }
  context.save();
  context.beginPath();
  context.rect(left, middle - BAR / 2, width, BAR);
  context.fillStyle = context.strokeStyle = tone;
  context.globalAlpha = { evicting: 0.18, reserved: 0.25 }[style] ?? 1;
  context.fill();
  context.globalAlpha = 1;
  context.clip();
  if (style === "reserved") {
    context.lineWidth = 2.5;
    context.stroke();
  } else if (style === "evicting" || style === "repeating") {
    hatch(context, left, right, middle, style === "evicting" ? 5 : 0);
  }
  if (text && context.measureText(text).width + 16 < width) {
    context.fillStyle = colour("text");
    context.fillText(text, Math.max(left, 0) + 10, middle + 0.5);
  }
  context.restore();
}

function hatch(context, left, right, middle, slant) {
  context.strokeStyle = colour("evicting");
  context.lineWidth = 1.5;
  context.beginPath();
  for (let x = left - slant; x < right + slant; x += 5) {
    context.moveTo(x - slant, middle + BAR / 2);
    context.lineTo(x + slant, middle - BAR / 2);
  }
  context.stroke();
}

const MARKS = {
  admitted: { tone: "good", fill: "good", path: "M0-5 5 4H-5Z" },
  preempting: { tone: "bad", fill: "bad", path: "M0-5 5 0 0 5-5 0Z" },
  evicted: { tone: "bad", width: 2.2, path: "M-4-4 4 4M4-4-4 4" },
  requeued: { tone: "warn", fill: "surface", width: 1.6, path: "M-3.5 0a3.5 3.5 0 1 0 7 0 3.5 3.5 0 1 0-7 0" },
  finished: { tone: "text", width: 1.8, path: "M-3.5 0-1 3 4-3.5" },
  note: { tone: "muted", fill: "muted", path: "M-2.5 0a2.5 2.5 0 1 0 5 0 2.5 2.5 0 1 0-5 0" },
};

export function paintMark(context, shape, x, y) {
  const key = `${shape} ${colour("surface")} ${devicePixelRatio}`;
  if (!sprites.has(key)) sprites.set(key, sprite(MARKS[shape] ?? MARKS.note));
  context.drawImage(sprites.get(key), Math.round(x) - SPRITE / 2, y - SPRITE / 2, SPRITE, SPRITE);
}

/** A mark, drawn once: a busy screen has thousands. */
function sprite(mark) {
  const context = prepare(h("canvas"), SPRITE, SPRITE);
  const outline = new Path2D(mark.path);
  context.translate(SPRITE / 2, SPRITE / 2);
  context.lineCap = "round";
  // A rim of the background keeps a mark legible on any bar.
  context.strokeStyle = colour("surface");
  context.lineWidth = (mark.width ?? 0.5) + 2.5;
  context.stroke(outline);
  if (mark.fill) {
    context.fillStyle = colour(mark.fill);
    context.fill(outline);
  }
  context.strokeStyle = colour(mark.tone);
  context.lineWidth = mark.width ?? 0.5;
  context.stroke(outline);
  return context.canvas;
}

/** A bow from the preemptor to its victim. */
export function paintArrow(context, x, fromY, toY, strong) {
  const direction = Math.sign(toY - fromY);
  const tip = toY - direction * 7;
  context.save();
  context.strokeStyle = context.fillStyle = colour("bad");
  context.globalAlpha = strong ? 1 : 0.55;
  context.lineWidth = strong ? 1.5 : 1;
  context.beginPath();
  context.moveTo(x, fromY);
  context.bezierCurveTo(x + 14, fromY + direction * 6, x + 12, tip - direction * 12, x + 3, tip - direction * 3);
  context.stroke();
  context.beginPath();
  context.moveTo(x + 1, tip);
  context.lineTo(x + 1.5, tip - direction * 7);
  context.lineTo(x + 7.5, tip - direction * 3);
  context.fill();
  context.restore();
}

/** A legend's sample of a span style or a mark shape, and the function that paints it. */
export function swatch(style) {
  const canvas = h("canvas", { "aria-hidden": "true" });
  const paint = () => {
    if (style in MARKS) paintMark(prepare(canvas, 12, 14), style, 6, 7);
    else paintSpan(prepare(canvas, 16, 14), style, 0, 16, 7);
  };
  return { canvas, paint };
}
