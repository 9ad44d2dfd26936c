// The chart of the plan page: each ClusterQueue's mean wait as recorded, before and after.

import { addFigure, bars, chartData, largest, timeUnit } from "./figures.js";

const SIDES = [
  ["recorded", "Recorded", "series-9"],
  ["before", "Before", "series-0"],
  ["after", "After", "series-2"],
];

const given = chartData();
if (given) {
  /** @type {(side: string, name: string) => number} */
  const wait = (side, name) => given[side][name]?.waitMean ?? 0;
  const longest = (/** @type {string} */ name) => Math.max(...SIDES.map(([side]) => wait(side, name)));
  const names = largest(Object.keys(given.after), longest);
  const [unit, size] = timeUnit(names.map(longest));
  const series = SIDES.map(([side, name, token]) => ({
    name,
    token,
    value: (/** @type {string} */ queue) => wait(side, queue) / size,
  }));
  addFigure("waits", `Mean wait, in ${unit}`, () => bars(names, series, unit));
}
