// Draws a chart of step lines with Plotly, in the page's theme.

import { h } from "../lib/dom.js";
import { number, seconds } from "../lib/format.js";
import { colour, onThemeChange } from "../lib/palette.js";
import { TICK_GAP } from "../timeline/axis.js";
import { Viewport } from "../timeline/viewport.js";
import { carriedTo, escapeLabel, levels } from "./steps.js";

export const SCALE_WIDTH = 44;
const COLOURS = 10;
const PLOTLY = new URL("../../plotly/plotly.min.js", import.meta.url);
// Plotly would otherwise offer to upload the user's data.
const CONFIG = { displayModeBar: false, showSendToCloud: false, doubleClick: false };

let loading = null;
const standalone = new Map();

onThemeChange(() => standalone.forEach((redraw, element) => (element.isConnected ? redraw() : standalone.delete(element))));

/** Plotly is large, so it loads only once a chart is wanted. */
export function loadPlotly() {
  loading ??= new Promise((resolve, reject) => {
    const onerror = () => reject(new Error("The charts could not be loaded."));
    document.head.append(h("script", { src: PLOTLY, onload: () => resolve(globalThis.Plotly), onerror }));
  });
  return loading;
}

/** The theme token of a line's colour. */
export function tokenOf(line, index) {
  return typeof line.colour === "string" ? line.colour : `series-${(line.colour ?? index) % COLOURS}`;
}

/** A chart with its own time axis, legend and hover. */
export async function drawChart(element, chart, { from, to }) {
  const Plotly = await loadPlotly();
  const draw = () => {
    const viewport = new Viewport(from, to, element.clientWidth - SCALE_WIDTH);
    const layout = layoutOf(chart, viewport, element.clientHeight || 260);
    Object.assign(layout, { showlegend: true, legend: { orientation: "h", y: 1, yanchor: "bottom" }, width: undefined });
    Object.assign(layout.margin, { b: 24, r: 12 });
    layout.xaxis.showticklabels = true;
    return Plotly.react(element, tracesOf(chart, to), layout, { ...CONFIG, responsive: true });
  };
  standalone.set(element, draw);
  await draw();
}

/** A chart on the timeline, which has the axis and handles the pointer. */
export function drawTrack(Plotly, element, chart, viewport, height) {
  return Plotly.react(element, tracesOf(chart, viewport.to), layoutOf(chart, viewport, height), { ...CONFIG, staticPlot: true });
}

function tracesOf(chart, end) {
  return chart.series.map((line, index) => {
    const tone = colour(tokenOf(line, index));
    return {
      ...carriedTo(line, end),
      name: escapeLabel(line.name),
      mode: "lines",
      line: { shape: "hv", width: line.area || (line.dash && typeof line.colour === "string") ? 1.25 : 1.75, color: tone, dash: DASHES[line.dash] },
      fill: line.area ? "tozeroy" : "none",
      fillcolor: tone.replace("rgb(", "rgba(").replace(")", ", 0.13)"),
      hovertemplate: "%{y:,.4~r}<extra>%{fullData.name}</extra>",
    };
  });
}

const DASHES = { dash: "6px,4px", dot: "2px,3px", dashdot: "7px,3px,2px,3px" };

function layoutOf(chart, viewport, height) {
  const finite = chart.series.flatMap((line) => line.y).filter((y) => y !== chart.infinity);
  const highest = finite.reduce((most, y) => Math.max(most, y), 0) || (chart.infinity ? chart.infinity * 0.8 : 1);
  const top = chart.infinity ?? highest;
  const heights = levels(highest, 4);
  const ticks = viewport.ticks(TICK_GAP);
  const axis = { fixedrange: true, zeroline: false, gridcolor: colour("grid") };
  return {
    width: viewport.pixels + SCALE_WIDTH,
    height,
    margin: { l: SCALE_WIDTH, r: 0, t: 4, b: 4 },
    showlegend: false,
    paper_bgcolor: "transparent",
    plot_bgcolor: "transparent",
    font: { family: getComputedStyle(document.body).fontFamily, size: 11, color: colour("muted") },
    hoverlabel: { bgcolor: colour("surface"), bordercolor: colour("line-strong"), font: { color: colour("text") } },
    xaxis: { ...axis, range: [viewport.from, viewport.to], tickvals: ticks, ticktext: ticks.map(seconds), showticklabels: false },
    yaxis: {
      ...axis,
      range: [-top * 0.05, top * 1.08],
      tickvals: chart.infinity ? [...heights, chart.infinity] : heights,
      ticktext: [...heights.map(compact), "∞"],
      ticklabelstandoff: 4,
    },
  };
}

function compact(value) {
  return value < 10000 ? number(value, 3) : value.toLocaleString("en-US", { notation: "compact" });
}
