// The search box. Choosing a result selects it, at the cycle that says most about it.

import { fill, h } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { refresher } from "../lib/refresher.js";

const MOST_RESULTS = 12;

export class Search {
  #input = document.getElementById("search");
  #list = document.getElementById("search-results");
  #results = [];
  #active = 0;
  #answered = null;
  #chooseOnAnswer = false;

  /** Functions from the text to {results: [{kind, id, label, note, cycle}], matches}. */
  sources = [];

  constructor(page) {
    this.page = page;
    const look = refresher(
      (signal) => this.#look(signal),
      (error) => page.complain(error),
    );
    this.#input.addEventListener("input", look);
    this.#input.addEventListener("focus", look);
    this.#input.addEventListener("blur", () => this.#show(false));
    this.#input.addEventListener("keydown", (event) => this.#key(event));
    // Pressing on a result must not take the focus, which would close the list before the click.
    this.#list.addEventListener("mousedown", (event) => event.preventDefault());
  }

  async #look(signal) {
    const text = this.#input.value;
    const found = await Promise.all(this.sources.map((source) => source(text.trim(), signal)));
    this.#results = found.flatMap((each) => each.results).slice(0, MOST_RESULTS);
    const more = found.reduce((sum, each) => sum + each.matches, 0) - this.#results.length;
    this.#answered = text;
    this.#active = 0;
    const options = this.#results.map((result, index) =>
      h(
        "li",
        { role: "option", id: `result-${index}`, onclick: () => this.#choose(result) },
        h("strong", {}, result.label),
        h("span", { class: "muted" }, result.note),
      ),
    );
    fill(
      this.#list,
      options.length ? options : h("li", { role: "option", "aria-disabled": "true" }, "No job has that name."),
      more > 0 && h("li", { role: "option", "aria-disabled": "true" }, `And ${number(more)} more. Type more of the name.`),
    );
    this.#show(document.activeElement === this.#input && Boolean(options.length || text));
    if (this.#chooseOnAnswer) this.#enter();
  }

  #show(open) {
    this.#list.hidden = !open;
    this.#input.setAttribute("aria-expanded", open);
    this.#results.forEach((_, index) =>
      this.#list.children[index].setAttribute("aria-selected", index === this.#active),
    );
    if (open && this.#results.length) this.#input.setAttribute("aria-activedescendant", `result-${this.#active}`);
    else this.#input.removeAttribute("aria-activedescendant");
  }

  #key(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step && this.#results.length) {
      event.preventDefault();
      this.#active = (this.#active + step + this.#results.length) % this.#results.length;
      this.#show(true);
    } else if (event.key === "Enter") {
      this.#enter();
    } else if (event.key === "Escape") {
      this.#input.blur();
    }
  }

  /** A quick typist's Enter waits for the results of what was typed. */
  #enter() {
    this.#chooseOnAnswer = this.#answered !== this.#input.value;
    if (!this.#chooseOnAnswer && this.#results.length) this.#choose(this.#results[this.#active]);
  }

  #choose({ kind, id, cycle }) {
    this.#input.value = "";
    this.#answered = null;
    this.page.go({ selected: `${kind}:${id}`, cycle });
    document.getElementById("panel").focus({ preventScroll: true });
  }
}
