// On a phone the panel is below the timeline, where nobody would see it change.

/** @param {any} page */
export function install(page) {
  const narrow = matchMedia("(max-width: 1000px)");
  const side = /** @type {HTMLElement} */ (document.querySelector(".side"));
  const { cycle, selected } = page.view.get();
  // A permalink is opened for its answer.
  side.classList.toggle("first", cycle !== null || selected !== null);
  page.view.watch(["selected"], () => {
    if (narrow.matches && page.view.get().selected) side.scrollIntoView({ block: "start" });
  });
}
