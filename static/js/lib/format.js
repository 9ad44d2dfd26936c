// Numbers as people read them.

const UNITS = [
  ["d", 86400],
  ["h", 3600],
  ["min", 60],
];

/** Halves round to even, as they do on the server. */
export function number(value, digits = 1) {
  return value.toLocaleString("en-US", { maximumFractionDigits: digits, roundingMode: "halfEven" });
}

export function counted(count, noun, plural = `${noun}s`) {
  return `${number(count)} ${count === 1 ? noun : plural}`;
}

/** A duration: "250 ms", "1.5 s", "1 min 15 s", as `exact_duration` spells it on the server. */
export function seconds(value) {
  let rest = Math.round(Math.abs(value) * 1e4) / 1e4;
  const sign = value < 0 && rest ? "−" : "";
  if (rest > 0 && rest < 1) return `${sign}${number(rest * 1000)} ms`;
  const parts = [];
  for (const [unit, size] of UNITS) {
    if (rest >= size) parts.push(`${Math.floor(rest / size)} ${unit}`);
    rest %= size;
  }
  if (rest || !parts.length) parts.push(`${number(rest, 4)} s`);
  return sign + parts.join(" ");
}

export function bytes(count) {
  if (count < 1e3) return counted(count, "byte");
  return count < 1e6 ? `${number(count / 1e3, 0)} kB` : `${number(count / 1e6)} MB`;
}
