// The panels that the server renders: the summary, one cycle, the quota tree, and the input.

import { getFragment } from "../lib/http.js";

export function install(page) {
  const panel = (name, parameters, signal) => getFragment(page.url(`panels/${name}`, parameters), signal);
  let everything = false;
  let revealed = null;

  page.addPanel({ id: "summary", order: 10, render: (_, signal) => panel("summary", {}, signal) });
  page.addPanel({ id: "summary", order: 19, render: () => document.getElementById("hints").content.cloneNode(true) });
  page.addPanel({
    id: "cycle",
    order: 20,
    watch: ["cycle", "selected"],
    render: ({ cycle, selected }, signal) =>
      cycle !== null && panel(`cycles/${cycle}`, { selected, all: everything ? 1 : null }, signal),
  });
  page.addPanel({
    id: "quota",
    order: 40,
    opensOn: ["queue", "cohort"],
    watch: ["cycle", "selected", "resource"],
    async render({ cycle, selected, resource }, signal) {
      const tree = await panel("quota", { cycle, selected, resource }, signal);
      const chosen = selected !== revealed && tree.querySelector(".chosen");
      if (chosen) requestAnimationFrame(() => chosen.scrollIntoView({ block: "nearest" }));
      revealed = selected;
      return tree;
    },
  });
  page.addPanel({ id: "input", order: 50, render: (_, signal) => panel("input", {}, signal) });

  const body = document.getElementById("panel");
  body.addEventListener("change", ({ target }) => {
    if (target.id === "quota-resource") page.view.set({ resource: target.value });
  });
  body.addEventListener("click", ({ target }) => {
    if (target.closest("#all-heads")) {
      everything = true;
      page.panels.refresh();
    }
    const sort = target.closest("[data-show]");
    if (sort) page.view.set({ show: sort.dataset.show });
  });
}
