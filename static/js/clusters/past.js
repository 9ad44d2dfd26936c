// The strip of a cluster's past: which stretch it shows, and the one that is chosen by dragging over it.

import { loadPlotly } from "../charts/plot.js";
import { CONFIG } from "../history/figures.js";
import { getJson } from "../lib/http.js";
import { onThemeChange } from "../lib/palette.js";
import { refresher } from "../lib/refresher.js";
import { clock, drawing } from "./strip.js";

const REFRESH_MILLISECONDS = 10_000;

/**
 * Gives a function to call when the cluster has changed.
 * @param {string} route
 */
export function showPast(route) {
  const panel = /** @type {HTMLElement} */ (document.getElementById("past"));
  const plot = /** @type {any} */ (document.getElementById("strip"));
  const problem = /** @type {HTMLElement} */ (panel.querySelector(".error"));
  const [from, to] = panel.querySelectorAll("input");
  const ranges = [...panel.querySelectorAll("button")].filter((each) => "back" in each.dataset);
  let shown = { from: "1d", to: "" };
  /** @type {import("./strip.js").Strip | null} */
  let strip = null;
  /** @type {string[] | null} */
  let chosen = null;
  let fetchedAt = 0;
  let dragging = false;

  async function draw() {
    const Plotly = await loadPlotly();
    if (!strip || dragging) return;
    const isFirst = !plot.on;
    const { traces, layout } = drawing(strip, chosen);
    await Plotly.react(plot, traces, layout, { ...CONFIG, doubleClick: false });
    if (isFirst) plot.on("plotly_selected", choose);
  }

  /** @param {{range?: {x?: string[]}} | undefined} selection */
  function choose(selection) {
    const ends = selection?.range?.x?.map((each) => Date.parse(`${fullTime(each)}Z`) / 1000).sort((a, b) => a - b);
    if (!ends) return;
    chosen = [clock(Math.floor(ends[0])), clock(Math.ceil(ends[1]))];
    [from.value, to.value] = chosen;
    dragging = false;
    setTimeout(draw);
  }

  const load = refresher(
    async (/** @type {AbortSignal} */ signal) => {
      strip = await getJson(`${route}/strip?${new URLSearchParams(shown)}`, signal);
      fetchedAt = Date.now();
      problem.textContent = "";
      await draw();
    },
    (/** @type {Error} */ error) => (problem.textContent = error.message),
  );

  /** @param {typeof shown} stretch */
  function show(stretch) {
    shown = stretch;
    for (const each of ranges) each.ariaPressed = String(!shown.to && each.dataset.back === shown.from);
    load(undefined);
  }

  for (const each of ranges) each.addEventListener("click", () => show({ from: each.dataset.back ?? "", to: "" }));
  document.getElementById("zoom")?.addEventListener("click", () => {
    if (!from.reportValidity()) return;
    chosen = null;
    show({ from: from.value, to: to.value });
  });
  plot.addEventListener("pointerdown", () => (dragging = true));
  for (const end of ["pointerup", "pointercancel"]) addEventListener(end, () => (dragging = false));
  onThemeChange(draw);
  for (const each of ranges) each.ariaPressed = String(each.dataset.back === shown.from);

  let timer = 0;
  return () => {
    if (shown.to || !document.querySelector(".cluster-figures")) return; // Nothing is recorded yet.
    clearTimeout(timer);
    timer = setTimeout(load, Math.max(fetchedAt + REFRESH_MILLISECONDS - Date.now(), 0));
  };
}

/**
 * Plotly leaves out the parts of a time that are zero.
 * @param {string} text
 */
function fullTime(text) {
  return (text + "0000-01-01 00:00:00".slice(text.length)).replace(" ", "T");
}
