// Draws a chart of step lines with Plotly, in the page's theme.

import { h } from "../lib/dom.js";
import { number, seconds } from "../lib/format.js";
import { colour, onThemeChange } from "../lib/palette.js";
import { TICK_GAP } from "../timeline/axis.js";
import { Viewport } from "../timeline/viewport.js";
import { carriedTo, escapeLabel, levels } from "./steps.js";

const SCALE_WIDTH = 44;
const COLOURS = 10;
const DASHES = { dash: "6px,4px", dot: "2px,3px", dashdot: "7px,3px,2px,3px" };
const PLOTLY = new URL("../../plotly/plotly.min.js", import.meta.url);
// Plotly would otherwise offer to upload the user's data.
const CONFIG = { displayModeBar: false, showSendToCloud: false, doubleClick: false };

let loading = null;
const standalone = new Map();

onThemeChange(() =>
  standalone.forEach((redraw, element) => (element.isConnected ? redraw() : standalone.delete(element))),
);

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

/** A chart with its own axes, legend and hover. */
export async function drawChart(element, chart, { from, to }) {
  const Plotly = await loadPlotly();
  const draw = () => {
    const layout = layoutOf(chart, new Viewport(from, to, element.clientWidth - SCALE_WIDTH), true);
    Object.assign(layout, {
      height: element.clientHeight || 260,
      margin: { l: SCALE_WIDTH, r: 12, t: 4, b: 24 },
      legend: { orientation: "h", y: 1, yanchor: "bottom" },
      font: { family: getComputedStyle(document.body).fontFamily, size: 11, color: colour("muted") },
      hoverlabel: { bgcolor: colour("surface"), bordercolor: colour("line-strong"), font: { color: colour("text") } },
    });
    return Plotly.react(element, tracesOf(chart, to), layout, { ...CONFIG, responsive: true });
  };
  standalone.set(element, draw);
  await draw();
}

/** Only the lines and their grid, for the timeline, which has the axes and handles the pointer. */
export function drawBare(Plotly, element, chart, viewport, height) {
  const layout = {
    ...layoutOf(chart, viewport, false),
    width: viewport.pixels,
    height,
    margin: { l: 0, r: 0, t: 0, b: 0 },
  };
  return Plotly.react(element, tracesOf(chart, viewport.to), layout, { ...CONFIG, staticPlot: true });
}

/** The vertical axis: its range, and the levels that are labelled. */
export function scaleOf({ series, infinity }) {
  const finite = series.flatMap((line) => line.y).filter((y) => y !== infinity);
  const highest = finite.reduce((most, y) => Math.max(most, y), 0) || (infinity ? infinity * 0.8 : 1);
  const top = infinity ?? highest;
  const labelled = levels(highest, 5).map((value) => ({ value, label: compact(value) }));
  return {
    range: [-top * 0.07, top * 1.08],
    levels: infinity ? [...labelled, { value: infinity, label: "∞" }] : labelled,
  };
}

function tracesOf(chart, end) {
  return chart.series.map((line, index) => {
    const tone = colour(tokenOf(line, index));
    return {
      ...carriedTo(line, end),
      name: escapeLabel(line.name),
      mode: "lines",
      line: { shape: "hv", width: typeof line.colour === "string" ? 1.25 : 1.75, color: tone, dash: DASHES[line.dash] },
      fill: line.area ? "tozeroy" : "none",
      fillcolor: tone.replace("rgb(", "rgba(").replace(")", ", 0.1)"),
      hovertemplate: "%{y:,.4~r}<extra>%{fullData.name}</extra>",
    };
  });
}

function layoutOf(chart, viewport, labelled) {
  const scale = scaleOf(chart);
  const ticks = viewport.ticks(TICK_GAP);
  const axis = {
    fixedrange: true,
    zeroline: false,
    gridcolor: colour("grid"),
    showticklabels: labelled,
    ticklabelstandoff: 4,
  };
  return {
    showlegend: labelled,
    paper_bgcolor: "transparent",
    plot_bgcolor: "transparent",
    xaxis: { ...axis, range: [viewport.from, viewport.to], tickvals: ticks, ticktext: ticks.map(seconds) },
    yaxis: {
      ...axis,
      range: scale.range,
      tickvals: scale.levels.map(({ value }) => value),
      ticktext: scale.levels.map(({ label }) => label),
    },
  };
}

function compact(value) {
  return value < 10000 ? number(value, 3) : value.toLocaleString("en-US", { notation: "compact" });
}
