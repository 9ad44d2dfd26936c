// The charts of the usage page.

import { escapeLabel } from "../charts/steps.js";
import { colour } from "../lib/palette.js";
import { addFigure, bars, chartData, largest, nameAxis, timeUnit } from "./figures.js";

/** @type {Record<string, string>} */
const GROUPS = { queue: "queues", "local-queue": "localQueues", cohort: "cohorts", priority: "priorities" };
const COLOURS = 10;

const given = chartData();
if (given) {
  const groups = given.data[GROUPS[given.by]];
  /** @type {(field: string) => (name: string) => number} */
  const hours = (field) => (name) => (groups[name][field][given.data.resource] ?? 0) / given.one / 3600;
  const names = largest(Object.keys(groups), hours("held"));
  if (given.by === "priority") names.sort((a, b) => Number(b) - Number(a));
  addHeld(names, hours);
  addWaits(groups, names);
  addPreemptions(groups, names);
  if (given.data.overTime) addOverTime(given.data.overTime, given.by === "cohort" ? "cohort/" : "queue/");
}

/**
 * @param {string[]} names
 * @param {(field: string) => (name: string) => number} hours
 */
function addHeld(names, hours) {
  const series = (/** @type {string[][]} */ fields) =>
    fields
      .map(([field, name, token]) => ({ name, token, value: hours(field) }))
      .filter(({ value }) => names.some(value));
  const held = series([
    ["nominal", "Nominal quota", "series-9"],
    ["held", "Held", "series-0"],
    ["lost", "Lost to evictions", "series-7"],
  ]);
  const loans = series([
    ["borrowed", "Borrowed", "series-1"],
    ["lent", "Lent", "series-2"],
  ]);
  if (held.length) addFigure("held", `Held and lost, in ${given.hours}`, () => bars(names, held, given.hours));
  if (loans.length) addFigure("held", `Borrowed and lent, in ${given.hours}`, () => bars(names, loans, given.hours));
}

/**
 * @param {Record<string, any>} groups
 * @param {string[]} names
 */
function addWaits(groups, names) {
  const [unit, size] = timeUnit(names.map((name) => groups[name].waitP95));
  const series = [
    ["waitP50", "Median", "series-2"],
    ["waitMean", "Mean", "series-0"],
    ["waitP95", "95th percentile", "series-4"],
  ].map(([field, name, token]) => ({ name, token, value: (/** @type {string} */ each) => groups[each][field] / size }));
  if (names.length) addFigure("waits", `Waits, in ${unit}`, () => bars(names, series, unit));
}

/**
 * @param {Record<string, any>} groups
 * @param {string[]} names
 */
function addPreemptions(groups, names) {
  const counts = new Map(names.map((name) => [name, new Map(Object.entries(groups[name].preemptedBy))]));
  const victims = names.filter((name) => counts.get(name)?.size);
  /** @type {(victim: string, by: string) => number} */
  const count = (victim, by) => counts.get(victim)?.get(by) ?? 0;
  const every = [...new Set(victims.flatMap((name) => Object.keys(groups[name].preemptedBy)))].sort();
  const preemptors = largest(every, (by) => victims.reduce((sum, victim) => sum + count(victim, by), 0));
  if (!victims.length) return;
  addFigure("preemptions", "Preemptions: the preemptors are the rows, and their victims the columns", () => ({
    traces: [
      {
        type: "heatmap",
        x: victims.map(escapeLabel),
        y: preemptors.map(escapeLabel),
        z: preemptors.map((by) => victims.map((victim) => count(victim, by) || null)),
        zmin: 0,
        colorscale: [
          [0, colour("accent-soft")],
          [1, colour("accent")],
        ],
        showscale: false,
        xgap: 2,
        ygap: 2,
        texttemplate: "%{z}",
        hoverongaps: false,
        hovertemplate: "%{y} preempted %{x} %{z} times<extra></extra>",
      },
    ],
    layout: {
      height: 80 + 24 * preemptors.length,
      showlegend: false,
      xaxis: nameAxis(victims),
      yaxis: { ...nameAxis(preemptors), autorange: "reversed" },
    },
  }));
}

/**
 * @param {any} overTime
 * @param {string} kind
 */
function addOverTime(overTime, kind) {
  const first = Date.parse(given.data.from);
  const ids = Object.keys(overTime.held).filter((id) => id.startsWith(kind));
  // A cohort holds what its members do, so only queues add up.
  const stackgroup = kind === "queue/" ? "all" : undefined;
  /** @type {(lines: Record<string, any[]>, one: number, stack?: string) => import("./figures.js").Drawing} */
  const drawing = (lines, one, stack) => ({
    traces: ids.map((id, index) => ({
      name: escapeLabel(id.slice(kind.length)),
      x: lines[id].map((_, step) => new Date(first + step * overTime.stepSeconds * 1000).toISOString().slice(0, -1)),
      y: lines[id].map((value) => (value === "inf" ? null : value / one)),
      mode: "lines",
      stackgroup: stack,
      line: {
        width: stack ? 0.5 : 1.5,
        color: colour(`series-${index % COLOURS}`),
        dash: index < COLOURS ? "" : "dot",
      },
      hovertemplate: "%{x}: %{y:,.4~r}<extra>%{fullData.name}</extra>",
    })),
    layout: { height: 320, xaxis: { type: "date" }, yaxis: { rangemode: "tozero" } },
  });
  if (!ids.length) return;
  addFigure("over-time", `${given.unit} held`, () => drawing(overTime.held, given.one, stackgroup));
  addFigure("over-time", "Workloads waiting", () => drawing(overTime.waiting, 1, stackgroup));
  if (ids.every((id) => id in overTime.shares)) {
    addFigure("over-time", "Dominant resource share (DRS), of 1000", () => drawing(overTime.shares, 1));
  }
}
