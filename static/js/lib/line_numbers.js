// Line numbers beside a text box, since errors cite them.

/** @param {HTMLTextAreaElement} box */
export function numberLines(box) {
  const gutter = Object.assign(document.createElement("pre"), { className: "line-numbers", ariaHidden: "true" });
  const frame = Object.assign(document.createElement("div"), { className: "numbered" });
  box.replaceWith(frame);
  frame.append(gutter, box);
  const { font, lineHeight, paddingTop } = getComputedStyle(box);
  Object.assign(gutter.style, { font, lineHeight, paddingTop });

  // Only those in view are written, since a pasted dump can have a million lines.
  const show = () => {
    const height = Number.parseFloat(getComputedStyle(box).lineHeight);
    const first = Math.floor(box.scrollTop / height);
    const count = box.value ? Math.ceil(box.clientHeight / height) + 1 : 0;
    const last = Math.min(first + count, lines);
    gutter.textContent = Array.from({ length: Math.max(last - first, 0) }, (_, index) => first + index + 1).join("\n");
    gutter.style.translate = `0 ${first * height - box.scrollTop}px`;
    box.wrap = box.value ? "off" : "soft";
    frame.style.setProperty("--digits", box.value ? String(String(lines).length + 1.5) : "0");
  };
  let lines = 0;
  const recount = () => {
    lines = box.value.split("\n").length;
    show();
  };
  box.addEventListener("input", recount);
  box.addEventListener("scroll", show);
  new ResizeObserver(recount).observe(box);
}
