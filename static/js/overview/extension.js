// The overview of a big cluster. It takes the place of the tracks, so the findings, the search and the panels stay.

import { fill, h } from "../lib/dom.js";
import { getFragment } from "../lib/http.js";
import { refresher } from "../lib/refresher.js";

/** @param {any} page The replay's `Page`. */
export function install(page) {
  const { view, replay } = page;
  const timeline = /** @type {HTMLElement} */ (document.getElementById("timeline"));
  const body = /** @type {HTMLElement} */ (document.getElementById("overview"));
  const views = /** @type {HTMLElement} */ (document.getElementById("views"));
  const isOpen = () => view.get().view === "overview";
  let loaded = false;

  const load = refresher(
    async (/** @type {AbortSignal} */ signal) => {
      if (loaded || !isOpen()) return;
      const hasEnded = replay.hasReport || replay.finished;
      const waiting = h("p", { class: "empty" }, "The overview comes when the replay has ended.");
      fill(body, hasEnded ? await getFragment(page.url("panels/overview"), signal) : waiting);
      loaded = hasEnded;
    },
    (/** @type {Error} */ error) => fill(body, h("p", { class: "error" }, error.message)),
  );

  const show = () => {
    timeline.classList.toggle("overviewed", isOpen());
    body.hidden = !isOpen();
    views.hidden = !(isOpen() || replay.hasOverview);
    for (const button of views.querySelectorAll("button")) {
      button.setAttribute("aria-pressed", String((button.value === "overview") === isOpen()));
    }
    load();
  };

  views.addEventListener("click", ({ target }) => {
    if (target instanceof HTMLButtonElement) view.set({ view: target.value });
  });
  body.addEventListener("click", ({ target }) => {
    const selected = target instanceof HTMLElement && target.dataset.select;
    if (selected) view.set({ view: "", scope: selected.replace(":", "/") });
  });
  // Whatever narrows the lanes, or leads to a cycle, wants to be seen.
  view.watch(["show", "filter"], () => view.set({ view: "" }, { replace: true }));
  view.watch(["tab"], () => view.get().tab === "cycle" && view.set({ view: "" }, { replace: true }));
  view.watch(["view"], show);
  page.on("findings", show);
  page.on("status", show);
  if (replay.opensOnOverview) view.set({ view: "overview" }, { replace: true });
  show();
}
