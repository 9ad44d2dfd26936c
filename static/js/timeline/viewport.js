// The arithmetic between seconds and pixels. A viewport never changes: moving gives a new one.

const SHORTEST_SECONDS = 0.001;
const MARGIN = 0.04;
const CLOCK_STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200, 86400];

/** The stretch that shows a whole replay, with room at both ends for the first and last marks. */
export function whole(begin, end) {
  const length = end - begin || 1;
  return { from: begin - length * MARGIN, to: begin + length * (1 + MARGIN) };
}

export class Viewport {
  constructor(from, to, pixels) {
    Object.assign(this, { from, to, pixels });
  }

  get length() {
    return this.to - this.from;
  }

  x(seconds) {
    return ((seconds - this.from) / this.length) * this.pixels;
  }

  seconds(x) {
    return this.from + (x / this.pixels) * this.length;
  }

  /** Closer by `factor`, with the moment `anchor` staying where it is. */
  zoomed(factor, anchor) {
    const length = Math.max(this.length / factor, SHORTEST_SECONDS);
    const from = anchor - ((anchor - this.from) / this.length) * length;
    return new Viewport(from, from + length, this.pixels);
  }

  panned(pixels) {
    return new Viewport(this.seconds(pixels), this.seconds(this.pixels + pixels), this.pixels);
  }

  /** The part between two pixels, in either order. */
  cropped(x1, x2) {
    const from = this.seconds(Math.min(x1, x2));
    return new Viewport(from, Math.max(this.seconds(Math.max(x1, x2)), from + SHORTEST_SECONDS), this.pixels);
  }

  /** Slid, and shrunk if it must be, to lie within `bounds`. */
  within(bounds) {
    const length = Math.min(this.length, bounds.to - bounds.from);
    const from = Math.min(Math.max(this.from, bounds.from), bounds.to - length);
    return new Viewport(from, from + length, this.pixels);
  }

  /** Itself if the moment shows, and otherwise centred on it. */
  showing(seconds) {
    return seconds >= this.from && seconds <= this.to ? this : this.panned(this.x(seconds) - this.pixels / 2);
  }

  /** The same scale with a margin on each side, so that a short pan has data before the next answer comes. */
  padded(fraction) {
    const margin = this.length * fraction;
    return new Viewport(this.from - margin, this.to + margin, Math.round(this.pixels * (1 + 2 * fraction)));
  }

  /** Round moments, at least `gap` pixels apart. */
  ticks(gap) {
    const step = roundStep((this.length * gap) / this.pixels);
    const ticks = [];
    for (let index = Math.ceil(this.from / step); index * step <= this.to; index++) ticks.push(index * step + 0);
    return ticks;
  }
}

function roundStep(least) {
  if (least > 0.5 && least <= CLOCK_STEPS.at(-1)) return CLOCK_STEPS.find((step) => step >= least);
  const unit = least > 1 ? CLOCK_STEPS.at(-1) : 1;
  const power = 10 ** Math.floor(Math.log10(least / unit));
  return [1, 2, 5, 10].map((digit) => digit * power * unit).find((step) => step >= least);
}
