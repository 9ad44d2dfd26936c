// One search for a fix, and the list of what it proved.

import { codeBlock, fill, h, icon } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { send } from "../lib/http.js";
import { follow, working } from "./jobs.js";

export class FixSearch {
  element = h("div", { class: "fixes" });
  #button = null;
  #busy = false; // It is under way, or its result is shown.

  /** `query` gives what names the search in a URL. */
  constructor(page, query) {
    this.page = page;
    this.url = (path = "whatif/fixes") => page.url(path, query());
  }

  button(label, primary) {
    const attributes = { type: "button", class: `button small${primary ? " primary" : ""}`, hidden: this.#busy };
    this.#button = h("button", { ...attributes, onclick: () => this.start() }, icon("wrench"), label);
    return this.#button;
  }

  start() {
    this.#run(true);
  }

  /** Shows a search that was started earlier, if there is one. */
  resume() {
    this.#run(false);
  }

  async #run(start) {
    if (this.#busy) return;
    const stop = () => send(this.url(), undefined, "DELETE").catch((error) => this.page.complain(error));
    const line = working("Replaying small changes.", this.page.replay.canEdit && stop);
    const onProgress = (progress) => {
      this.#setBusy(true);
      if (!this.element.contains(line.element)) fill(this.element, line.element);
      line.say(progress);
    };
    if (start) onProgress();
    try {
      const { status, result } = await follow(this.url, { start, onProgress });
      if (status === "none") return;
      this.#setBusy(Boolean(result));
      fill(this.element, result && this.#results(result, start));
    } catch (error) {
      this.#setBusy(false);
      fill(this.element, h("p", { class: "error", role: "alert" }, error.message));
    }
  }

  #setBusy(busy) {
    this.#busy = busy;
    if (this.#button) this.#button.hidden = busy;
  }

  /** What an earlier visit found comes closed, so that it does not push the timeline off the screen. */
  #results({ fixes, note }, open) {
    if (!fixes.length) return h("p", { role: "status" }, h("strong", {}, "No fix was found. "), note);
    const count = h("span", { role: "status" }, `${counted(fixes.length, "fix", "fixes")} proven by replay`);
    const how = h("span", { class: "muted small" }, fixes.length > 1 && "Gentlest first. ", note);
    const forks = this.url("whatif/forks");
    // A fix that release 0.1.0 stored has no id, and goes by its place.
    const items = fixes.map((fix, place) => fixItem(this.page, { ...fix, id: fix.id || place }, forks, place === 0));
    return h("details", { class: "fold", open }, h("summary", {}, count, how), h("ol", { class: "plain" }, items));
  }
}

/** `forks` is the URL that makes a fork of it, if one can be made. */
export function fixItem(page, fix, forks, open) {
  const body = h(
    "div",
    { class: "fix-body stack tight" },
    h("p", { class: "fix-proof" }, icon("check"), " ", fix.result),
    fix.sideEffects.length > 0 &&
      h(
        "ul",
        { "aria-label": "Side effects" },
        fix.sideEffects.map((effect) => h("li", {}, effect)),
      ),
    fix.command && codeBlock(fix.command),
  );
  const compare = async ({ currentTarget: button }) => {
    button.disabled = true;
    try {
      location.assign((await send(forks, { fix: fix.id })).compare);
    } catch (error) {
      page.complain(error);
    } finally {
      button.disabled = false;
    }
  };
  return h(
    "li",
    { class: "fix" },
    h("details", { class: "fold", open }, h("summary", {}, fix.summary), body),
    forks && page.replay.canEdit && h("button", { type: "button", class: "button small", onclick: compare }, "Compare"),
  );
}
