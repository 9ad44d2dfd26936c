// Step lines: each value holds from its time until the next.

/** The index of the point in force at a time, or -1 before the first. */
export function indexAt(times, time) {
  let [low, high] = [0, times.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (times[middle] <= time) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}

/** The line carried on to a time, since its last value still holds there. */
export function carriedTo(line, time) {
  if (!line.x.length || line.x.at(-1) >= time) return { x: line.x, y: line.y };
  return { x: [...line.x, time], y: [...line.y, line.y.at(-1)] };
}

/** Round heights from 0, about `count` of them, up to `highest`. */
export function levels(highest, count) {
  if (!(highest > 0)) return [0];
  const power = 10 ** Math.floor(Math.log10(highest / count));
  const step = [1, 2, 5, 10].map((digit) => digit * power).find((size) => size * count >= highest);
  return Array.from({ length: Math.floor(highest / step + 1e-9) + 1 }, (_, index) => +(index * step).toPrecision(12));
}

/** Plotly reads a little HTML in every label. */
export function escapeLabel(text) {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;").replaceAll("%{", "%&#123;");
}
