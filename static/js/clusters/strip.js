// What Plotly draws of a cluster's past: three rows over one axis of time.

import { escapeLabel } from "../charts/steps.js";
import { theme, timeUnit } from "../history/figures.js";
import { seconds } from "../lib/format.js";
import { colour } from "../lib/palette.js";

/**
 * @typedef {object} Strip
 * @property {number} from
 * @property {number} to
 * @property {number} step
 * @property {number[]} times
 * @property {number[]} evictions
 * @property {number[]} waiting
 * @property {number[]} longestWait
 * @property {Record<string, (number | "inf" | null)[]>} shares
 * @property {[number, number][]} gaps
 */

const ROWS = { y: [0.68, 0.94], y2: [0.4, 0.58], y3: [0, 0.3] };

/** @param {number} at Seconds since 1970. */
export function clock(at) {
  return new Date(at * 1000).toISOString().slice(0, 19).replace("T", " ");
}

/**
 * @param {Strip} strip
 * @param {string[] | null} chosen
 */
export function drawing(strip, chosen) {
  const [unit, size] = timeUnit(strip.longestWait);
  const titles = {
    y: `Waiting; dotted: longest wait in ${unit}`,
    y2: `Evictions in each ${seconds(strip.step)}`,
    y3: Object.keys(strip.shares).length
      ? "The highest dominant resource shares (DRS)"
      : "DRS is 0, since no queue borrowed",
  };
  const axis = { gridcolor: colour("grid"), zeroline: false, fixedrange: true, rangemode: "nonnegative", nticks: 4 };
  const counts = (/** @type {number[]} */ values) => ({ range: [0, Math.max(3, ...values) * 1.08], tickformat: ",d" });
  const label = { xref: "paper", yref: "paper", x: 0, xanchor: "left", yanchor: "bottom", showarrow: false };
  const layout = {
    height: 400,
    margin: { l: 40, r: 32, t: 0, b: 8 },
    ...theme(),
    hovermode: "x unified",
    dragmode: "select",
    selectdirection: "h",
    selections: [],
    showlegend: true,
    legend: { orientation: "h", yref: "container", y: 0, yanchor: "bottom" },
    xaxis: {
      type: "date",
      range: [clock(strip.from), clock(Math.max(strip.to, strip.from + 1))],
      anchor: "y3",
      gridcolor: colour("grid"),
      automargin: true,
    },
    yaxis: { ...axis, ...counts(strip.waiting), domain: ROWS.y },
    yaxis2: { ...axis, ...counts(strip.evictions), domain: ROWS.y2 },
    yaxis3: { ...axis, domain: ROWS.y3 },
    yaxis4: { ...axis, overlaying: "y", side: "right", showgrid: false, rangemode: "tozero", tickmode: "auto" },
    annotations: [
      ...Object.entries(ROWS).map(([row, [, top]]) => ({
        ...label,
        y: top,
        text: titles[/** @type {keyof ROWS} */ (row)],
        font: { color: colour("text") },
      })),
    ],
    shapes: [
      ...strip.gaps.map((gap, place) => ({
        ...band(gap.map(clock), "warn"),
        name: "Not recorded",
        showlegend: place === 0,
      })),
      ...(chosen ? [band(chosen, "accent")] : []),
    ],
  };
  return { traces: tracesOf(strip, unit, size), layout };
}

/**
 * @param {string[]} ends
 * @param {string} token
 */
function band([x0, x1], token) {
  const tone = colour(token);
  return { type: "rect", yref: "paper", x0, x1, y0: 0, y1: 1, fillcolor: tone, opacity: 0.2, line: { color: tone } };
}

/**
 * @param {Strip} strip
 * @param {string} unit
 * @param {number} size
 */
function tracesOf(strip, unit, size) {
  const x = [...strip.times, strip.to].map(clock);
  /** @type {(name: string, yaxis: string, token: string, y: (number | null)[], more?: object) => object} */
  const line = (name, yaxis, token, y, more = {}) => ({
    name,
    yaxis,
    x,
    y: [...y, y.at(-1)],
    mode: "lines",
    line: { shape: "hv", width: 1.5, color: colour(token) },
    showlegend: false,
    hovertemplate: "%{y:,.4~r}",
    ...more,
  });
  const finite = Object.values(strip.shares).flatMap((each) => each.filter((share) => typeof share === "number"));
  const infinity = Math.max(1, ...finite) * 1.2;
  const shares = Object.entries(strip.shares).map(([name, values], place) => {
    const y = values.map((share) => (share === "inf" ? infinity : share));
    const text = [...values, values.at(-1)].map((share) => (share === "inf" ? "∞" : String(share)));
    const label = escapeLabel(name) + (values.includes("inf") ? " (∞ is drawn at the top)" : "");
    return line(label, "y3", `series-${place}`, y, { showlegend: true, text, hovertemplate: "%{text}" });
  });
  const waits = strip.longestWait.map((each) => each / size);
  const dotted = { line: { shape: "hv", width: 1.25, color: colour("muted"), dash: "2px,3px" } };
  return [
    line("Waiting", "y", "waiting", strip.waiting, { fill: "tozeroy" }),
    line(`Longest wait, in ${unit}`, "y4", "muted", waits, dotted),
    line("Evictions", "y2", "evicting", strip.evictions, { fill: "tozeroy" }),
    ...(shares.length ? shares : [line("DRS", "y3", "muted", [...strip.times].fill(0))]),
  ];
}
