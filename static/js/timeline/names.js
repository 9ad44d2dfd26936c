// The names of a track's lanes. They are buttons, for the keyboard and for screen readers.

import { fill, h } from "../lib/dom.js";

export const ROW = 22;

export class LaneNames {
  #buttons = new Map();

  element = h("div", { onkeydown: step });

  constructor(page) {
    this.page = page;
  }

  /** Updates the names in place, so that the one with the focus keeps it. Tab stops at only one of them. */
  show({ rows, offset }, firstInSight) {
    const { selected } = this.page.view.get();
    const stop = rows.find((row) => row.id === selected) ?? firstInSight ?? rows[0];
    const old = this.#buttons;
    this.#buttons = new Map();
    const buttons = rows.map((row, index) => {
      const button = (!this.#buttons.has(row.id) && old.get(row.id)) || this.#button(row);
      this.#buttons.set(row.id, button);
      if (button.textContent !== row.label + (row.note ?? "")) {
        fill(button, h("span", {}, row.label), row.note && h("small", {}, row.note));
      }
      button.style.cssText = `top: ${(offset + index) * ROW}px; --depth: ${row.depth ?? 0}`;
      button.tabIndex = row === stop ? 0 : -1;
      button.setAttribute("aria-current", row.id === selected);
      return button;
    });
    const { children } = this.element;
    if (buttons.length === children.length && buttons.every((button, index) => children[index] === button)) return;
    const focused = buttons.find((button) => button === document.activeElement);
    fill(this.element, buttons);
    focused?.focus({ preventScroll: true });
  }

  #button(row) {
    const onclick = () => (row.scope ? this.page.view.set({ scope: row.scope }) : this.page.go({ selected: row.id }));
    const heading = row.group && !row.spans?.length && !row.marks?.length;
    const classes = ["lane-name", row.scope && "more", row.group && "group", heading && "heading"];
    const title = row.scope ? "Show this queue alone" : row.id.slice(row.id.indexOf(":") + 1);
    return h("button", { type: "button", class: classes.filter(Boolean).join(" "), title, onclick });
  }
}

function step(event) {
  const neighbour = { ArrowDown: "nextElementSibling", ArrowUp: "previousElementSibling" }[event.key];
  if (!neighbour) return;
  event.preventDefault();
  event.target[neighbour]?.focus();
}
