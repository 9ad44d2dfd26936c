// Builds elements. Strings always become text, so names from a dump can never be markup.

const ICONS = new URL("../../icons.svg", import.meta.url).pathname;
const SVG = "http://www.w3.org/2000/svg";

/** h("a", {href, class, onclick, dataset}, ...children). Null, undefined and false are left out. */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (!present(value)) continue;
    if (name === "dataset") Object.assign(element.dataset, value);
    else if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

/** Replaces an element's children, by the rules of `h`. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(present));
  return element;
}

function present(value) {
  return value !== null && value !== undefined && value !== false;
}

export function icon(name) {
  const svg = document.createElementNS(SVG, "svg");
  svg.setAttribute("class", "icon");
  svg.setAttribute("aria-hidden", "true");
  svg.appendChild(document.createElementNS(SVG, "use")).setAttribute("href", `${ICONS}#${name}`);
  return svg;
}

export function badge(text, tone = "") {
  return h("span", { class: `badge ${tone}` }, text);
}

export function iconButton(name, label, attributes = {}) {
  const common = { type: "button", class: "button quiet small square", "aria-label": label, title: label };
  return h("button", { ...common, ...attributes }, icon(name));
}

export function codeBlock(text) {
  return h(
    "div",
    { class: "copyable" },
    h("pre", { class: "code" }, text),
    iconButton("copy", "Copy", { dataset: { copy: text } }),
  );
}
