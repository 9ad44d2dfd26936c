// Shrinks the dump to the least that shows a finding or a workload's answer, and hands it over with its summary.

import { openDialog } from "../lib/dialog.js";
import { fill, h, icon } from "../lib/dom.js";
import { send } from "../lib/http.js";
import { follow, working } from "./jobs.js";

const FILE_NAME = "shrunk.yaml";

export function openShrink(page, subject) {
  const output = h("div", { class: "stack" });
  const redact = h("input", { type: "checkbox", onchange: () => run() });
  const choice = h(
    "label",
    { class: "check" },
    redact,
    h("span", {}, "Replace the names ", h("small", {}, "for a public report")),
  );
  const dialog = openDialog({
    title: "Shrink it",
    body: h("div", { class: "stack shrunk" }, choice, output),
    wide: true,
  });
  let following = new AbortController();
  dialog.addEventListener("close", () => following.abort());

  async function run() {
    following.abort();
    const { signal } = (following = new AbortController());
    const query = { redact: redact.checked ? 1 : null };
    const url = () => page.url("whatif/shrink", { ...subject, ...query });
    const stop = () =>
      send(url(), undefined, "DELETE").then(
        () => dialog.close(),
        (error) => page.complain(error),
      );
    const line = working("Leaving out whatever the answer does not need.", stop);
    fill(output, line.element);
    try {
      const { result } = await follow(url, { start: true, onProgress: line.say, signal });
      if (!signal.aborted) fill(output, result ? attachment(result) : h("p", {}, "It was stopped."));
    } catch (error) {
      if (!signal.aborted) fill(output, h("p", { class: "error", role: "alert" }, error.message));
    }
  }

  run();
}

function attachment({ dump, summary, before, after, manifests }) {
  const text = (title, content) =>
    h(
      "div",
      { class: "stack tight" },
      h("h3", { class: "eyebrow" }, title),
      h("pre", { class: "code", tabindex: 0 }, content),
    );
  return [
    h(
      "p",
      { class: "lead", role: "status" },
      before === after
        ? `It was minimal already: ${after}.`
        : `From ${before} down to ${after}, with the same cause.`,
    ),
    h(
      "div",
      { class: "row" },
      h(
        "button",
        { type: "button", class: "button primary", onclick: () => save(FILE_NAME, dump) },
        icon("download"),
        `Download ${FILE_NAME}`,
      ),
      manifests &&
        h(
          "button",
          { type: "button", class: "button", onclick: () => save("manifests.yaml", manifests) },
          icon("download"),
          "Manifests for a test cluster",
        ),
      h("button", { type: "button", class: "button", dataset: { copy: summary } }, icon("copy"), "Copy the summary"),
    ),
    h("div", { class: "columns" }, text("Summary, in Markdown", summary), text(FILE_NAME, dump)),
  ];
}

function save(name, text) {
  const href = URL.createObjectURL(new Blob([text], { type: "application/yaml" }));
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
