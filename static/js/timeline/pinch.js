// Two fingers on the timeline zoom it, around the moment between them.

const CLOSEST_PIXELS = 20; // Fingers that are one above the other would zoom without limit.

/**
 * @param {any} timeline
 * @param {() => void} onStart Ends what the first finger had begun.
 * @returns {{readonly isOn: boolean}}
 */
export function listenForPinch(timeline, onStart) {
  /** @type {HTMLElement} */
  const element = timeline.element;
  /** @type {Map<number, number>} Where each finger is, in pixels along the axis. */
  const fingers = new Map();
  /** @type {{viewport: any, middle: number, apart: number} | null} */
  let start = null;
  const measure = () => {
    const [first, second] = [...fingers.values()];
    return { middle: (first + second) / 2, apart: Math.max(Math.abs(first - second), CLOSEST_PIXELS) };
  };

  element.addEventListener("pointerdown", (event) => {
    if (event.pointerType !== "touch" || !(event.target instanceof Element) || !event.target.closest("[data-plot]"))
      return;
    fingers.set(event.pointerId, timeline.xOf(event));
    if (fingers.size !== 2) return;
    onStart();
    start = { viewport: timeline.viewport, ...measure() };
  });
  element.addEventListener("pointermove", (event) => {
    if (!fingers.has(event.pointerId)) return;
    fingers.set(event.pointerId, timeline.xOf(event));
    if (!start || fingers.size !== 2) return;
    const { middle, apart } = measure();
    const zoomed = start.viewport.zoomed(apart / start.apart, start.viewport.seconds(start.middle));
    timeline.show(zoomed.panned(start.middle - middle), { replace: true });
  });
  /** @param {PointerEvent} event */
  const lift = (event) => {
    fingers.delete(event.pointerId);
    if (!fingers.size) start = null;
  };
  element.addEventListener("pointerup", lift);
  element.addEventListener("pointercancel", lift);

  return {
    get isOn() {
      return start !== null;
    },
  };
}
