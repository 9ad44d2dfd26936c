// What the pointer does on the timeline: click, drag to pan, drag on the axis to zoom, pinch, hover.

import { listenForPinch } from "./pinch.js";

const CLICK_SLACK = 4;
const ZOOM_PER_PIXEL = 0.004;

export function listenForGestures(timeline) {
  const { element } = timeline;
  const onPlot = (event) => event.target.closest("[data-plot]");
  const onAxis = (event) => event.target === timeline.axis.canvas;
  let drag = null;
  const pinch = listenForPinch(timeline, stop);

  element.addEventListener("pointerdown", (event) => {
    if (event.button !== 0 || !onPlot(event) || pinch.isOn) return;
    const crops = onAxis(event) || event.shiftKey;
    drag = { x: timeline.xOf(event), viewport: timeline.viewport, crops, moved: false, start: event };
  });

  element.addEventListener("pointermove", (event) => {
    if (pinch.isOn) return;
    if (!drag) return timeline.hover(onPlot(event) ? event : null);
    const x = timeline.xOf(event);
    if (!drag.moved && Math.abs(x - drag.x) < CLICK_SLACK) return;
    element.setPointerCapture(event.pointerId);
    timeline.hover(null);
    if (drag.crops) timeline.brush(drag.x, x);
    else timeline.show(drag.viewport.panned(drag.x - x), { replace: drag.moved });
    drag.moved = timeline.dragging = true;
  });

  element.addEventListener("pointerup", (event) => {
    if (drag && !drag.moved) timeline.click(drag.start);
    else if (drag?.crops) timeline.show(drag.viewport.cropped(drag.x, timeline.xOf(event)));
    stop();
  });

  element.addEventListener("pointercancel", stop);
  element.addEventListener("pointerleave", () => {
    timeline.hover(null);
    if (!drag?.moved) drag = null;
  });

  // A plain wheel scrolls the page, except on the axis. A pinch arrives as a wheel with Ctrl.
  const wheel = (event) => {
    if (!onPlot(event)) return;
    const { viewport } = timeline;
    const sideways = event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY);
    if (!sideways && !event.ctrlKey && !event.metaKey && !onAxis(event)) return;
    event.preventDefault();
    timeline.hover(null);
    const factor = Math.exp(-Math.max(Math.min(event.deltaY, 120), -120) * ZOOM_PER_PIXEL);
    const anchor = viewport.seconds(timeline.xOf(event));
    const next = sideways ? viewport.panned(event.deltaX || event.deltaY) : viewport.zoomed(factor, anchor);
    timeline.show(next, { replace: true });
  };
  element.addEventListener("wheel", wheel, { passive: false });

  function stop() {
    drag = null;
    timeline.dragging = false;
    timeline.brush(null);
  }
}
