// The findings, most harmful first. The first is open, and the rest take a line each until asked for.

import { badge, codeBlock, fill, h, icon } from "../lib/dom.js";
import { counted, number } from "../lib/format.js";

const AT_FIRST = 3;
const MOST_LINKS = 3;

export class Findings {
  #element = document.getElementById("findings");
  #parts = { actions: [], details: [] };
  #items = new Map(); // Kept, so that what is open stays open when more findings arrive.
  #all = false;

  constructor(page) {
    this.page = page;
    page.on("findings", () => this.#render());
  }

  extend(part, build) {
    this.#parts[part].push(build);
    if (!this.#items.size) return;
    this.#items.clear();
    this.#render();
  }

  #render() {
    const { findings } = this.page;
    const shown = this.#all || findings.length <= AT_FIRST + 1 ? findings : findings.slice(0, AT_FIRST);
    const items = shown.map((finding, index) => {
      const key = `${index} ${finding.id}`;
      if (!this.#items.has(key)) this.#items.set(key, this.#item(finding, index));
      return this.#items.get(key);
    });
    const toggle = () => {
      this.#all = !this.#all;
      this.#render();
      this.#element.querySelector(".findings-more").focus();
    };
    const more = this.#all ? "Show fewer" : `Show ${counted(findings.length - shown.length, "more finding")}`;
    this.#element.hidden = false;
    fill(
      this.#element,
      h("h2", { class: "visually-hidden" }, "Findings"),
      items.length ? items : healthy(this.page.replay),
      findings.length > AT_FIRST + 1 &&
        h("button", { type: "button", class: "link findings-more", onclick: toggle }, more),
    );
  }

  #item(finding, index) {
    const { page } = this;
    const cycle = cycleOf(finding, page.replay);
    const severity = ["critical", "note"].includes(finding.severity) ? finding.severity : "warning";
    const { title, headline, blocks = [] } = page.replay.documents[finding.id];
    const command = blocks.find(({ block }) => block === "command")?.text;
    const lines = blocks.find(({ block }) => block === "items")?.items ?? [];
    const later = blocks.find(({ block }) => block === "text")?.text;
    const { fixedIn } = finding.laterReleases ?? {};
    const upgrade = fixedIn && h("a", { href: page.url("upgrade", { to: fixedIn }) }, "See what the upgrade changes");
    const summary = () => withShortNames(headline, page.replay.names);
    const evidence = h(
      "ul",
      { class: "finding-evidence", hidden: true },
      lines.map((line) => h("li", {}, line)),
    );
    const showEvidence = h(
      "button",
      { type: "button", class: "button quiet small", "aria-expanded": "false" },
      "Evidence",
      icon("chevron"),
    );
    const body = h(
      "div",
      { class: "finding-body", hidden: index > 0 },
      h("p", {}, summary()),
      command && codeBlock(command),
      later && h("p", { class: fixedIn ? "finding-later" : "finding-later muted" }, later, " ", upgrade),
      evidence,
      h(
        "div",
        { class: "row finding-foot" },
        this.#parts.actions.map((build) => build(finding, index)),
        lines.length > 0 && showEvidence,
        this.#workloads(finding, cycle),
      ),
      this.#parts.details.map((build) => build(finding, index)),
    );
    const head = h(
      "button",
      { type: "button", class: "finding-toggle", "aria-expanded": String(index === 0) },
      icon(severity),
      h("span", { class: "visually-hidden" }, `${severity}: `),
      h("strong", {}, title),
      h("span", { class: "finding-gist", "aria-hidden": "true" }, summary()),
    );
    disclose(head, body);
    disclose(showEvidence, evidence);
    const source = finding.source !== "input" && (finding.source === "recorded" || page.replay.source === "recorded");
    return h(
      "article",
      { class: `finding ${severity}`, dataset: { kind: finding.kind } },
      h(
        "div",
        { class: "finding-head" },
        h("h3", {}, head),
        source && badge(finding.source === "recorded" ? "Recorded" : "Simulated", finding.source),
        cycle !== null && page.cycleLink(cycle, `Cycle ${number(cycle)}`),
      ),
      body,
    );
  }

  #workloads({ workloads, facts }, cycle) {
    const pods = facts.subject === "pod";
    const links = workloads.slice(0, pods ? 1 : MOST_LINKS).map((key) => {
      const link = this.page.workloadLink(key);
      if (pods) link.dataset.select = `pod:${key}`;
      if (cycle !== null) link.dataset.cycle = cycle;
      return link;
    });
    const rest = workloads.length - links.length;
    return (
      links.length > 0 &&
      h("span", { class: "finding-workloads" }, "Explain", links, rest > 0 && `and ${number(rest)} more`)
    );
  }
}

/** A recording may come with findings from replaying its dump forward, whose cycles are not on this page. */
export function cycleOf(finding, replay) {
  return replay.source === "recorded" && finding.source !== "recorded" ? null : finding.cycle;
}

/** A sentence reads better with `ranker` than with `product/ranker`, and with numbers kept beside their units. */
function withShortNames(sentence, names) {
  const short = new Map(
    Object.entries(names).flatMap(([key, name]) => [
      [key, name],
      [`${key.split("/")[0]}/${name}`, name],
    ]),
  );
  const parts = sentence.replace(/(\d) (s|ms)\b/g, "$1\u00a0$2").split(/([\w.-]+\/[\w.-]*\w)/);
  return parts.map((part) => (short.has(part) ? h("span", { class: "name", title: part }, short.get(part)) : part));
}

function disclose(button, content) {
  button.addEventListener("click", () => {
    content.hidden = !content.hidden;
    button.setAttribute("aria-expanded", !content.hidden);
  });
}

function healthy({ source }) {
  const text =
    source === "recorded"
      ? "The record shows no preemption loop."
      : "The replay shows no loop, blocked queue or misconfiguration.";
  return h(
    "p",
    { class: "finding healthy" },
    icon("check"),
    h("strong", {}, "No findings"),
    h("span", { class: "muted" }, text),
  );
}
