// Charts by group or by date, in the page's theme. Each has a table beside it, so none is needed to read the answer.

import { loadPlotly } from "../charts/plot.js";
import { escapeLabel } from "../charts/steps.js";
import { h } from "../lib/dom.js";
import { colour, onThemeChange } from "../lib/palette.js";

export const CONFIG = { displayModeBar: false, showSendToCloud: false, responsive: true };
const MOST_BARS = 24;
const LONGEST_LABEL = 24;

/** @typedef {{traces: object[], layout: Record<string, any>}} Drawing */

/** What the server put into the page for its charts, or null while there is no answer. */
export function chartData() {
  return JSON.parse(document.getElementById("charts")?.textContent ?? "null");
}

/** The part of a layout that follows the page's theme. */
export function theme() {
  return {
    paper_bgcolor: "transparent",
    plot_bgcolor: "transparent",
    font: { family: getComputedStyle(document.body).fontFamily, size: 11, color: colour("muted") },
    hoverlabel: { bgcolor: colour("surface"), bordercolor: colour("line-strong"), font: { color: colour("text") } },
  };
}

/**
 * Puts a chart at the top of a section of the answer.
 * @param {string} section
 * @param {string} title
 * @param {() => Drawing} drawing It is called again when the theme changes.
 */
export async function addFigure(section, title, drawing) {
  const body = document.querySelector(`#${section} > .stack`);
  if (!body) return;
  const plot = h("div", { class: "figure-plot" });
  body.insertBefore(h("figure", {}, h("figcaption", {}, title), plot), body.querySelector(":scope > :not(figure)"));
  const Plotly = await loadPlotly();
  const draw = () => {
    const { traces, layout } = drawing();
    const axis = { gridcolor: colour("grid"), zeroline: false, automargin: true, fixedrange: true };
    const themed = {
      height: 280,
      margin: { l: 8, r: 12, t: 4, b: 8 },
      ...theme(),
      showlegend: true,
      legend: { orientation: "h", y: 1, yanchor: "bottom", traceorder: "normal" },
      ...layout,
      xaxis: { ...axis, ...layout.xaxis },
      yaxis: { ...axis, ...layout.yaxis },
    };
    plot.style.height = `${themed.height}px`;
    return Plotly.react(plot, traces, themed, CONFIG);
  };
  onThemeChange(draw);
  await draw();
}

/**
 * The names that a chart has room for, in their order.
 * @param {string[]} names
 * @param {(name: string) => number} size
 */
export function largest(names, size) {
  const kept = new Set(names.toSorted((a, b) => size(b) - size(a)).slice(0, MOST_BARS));
  return names.filter((name) => kept.has(name));
}

/** @param {string[]} names */
export function nameAxis(names) {
  const labels = names.map((name) => (name.length > LONGEST_LABEL ? `${name.slice(0, LONGEST_LABEL)}…` : name));
  return { type: "category", tickvals: names.map(escapeLabel), ticktext: labels.map(escapeLabel), showgrid: false };
}

/**
 * A bar for each name and series.
 * @param {string[]} names
 * @param {{name: string, token: string, value: (name: string) => number}[]} series
 * @param {string} unit
 * @returns {Drawing}
 */
export function bars(names, series, unit) {
  const traces = series.map(({ name, token, value }) => ({
    type: "bar",
    name,
    x: names.map(escapeLabel),
    y: names.map(value),
    marker: { color: colour(token) },
    hovertemplate: `%{x}: %{y:,.3~r} ${escapeLabel(unit)}<extra>${name}</extra>`,
  }));
  return { traces, layout: { xaxis: nameAxis(names), yaxis: { rangemode: "tozero" } } };
}

/**
 * The unit in which these times read best.
 * @param {number[]} seconds
 * @returns {[string, number]}
 */
export function timeUnit(seconds) {
  const longest = Math.max(0, ...seconds);
  if (longest >= 7200) return ["hours", 3600];
  return longest >= 120 ? ["minutes", 60] : ["seconds", 1];
}
