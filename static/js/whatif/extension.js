// What if, find the fix and shrink it, on the page of a replay.

import { openDialog } from "../lib/dialog.js";
import { fill, h, icon } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { getJson } from "../lib/http.js";
import { FixSearch } from "./fixes.js";
import { openForm } from "./form.js";
import { openShrink } from "./shrink.js";

export function install(page) {
  let wanted = takeParameter("fix");
  const simulated = () => page.replay.source !== "recorded";
  const complain = (error) => page.complain(error);
  const searches = new Map();
  const searchFor = (id, query) => searches.get(id) ?? searches.set(id, new FixSearch(page, query)).get(id);

  // What may be offered depends on the findings, so it is asked for once for each list of them.
  const offers = new WeakMap();
  const offer = () =>
    offers.get(page.findings) ?? offers.set(page.findings, getJson(page.url("whatif/state"))).get(page.findings);
  const later = (finding, build) => {
    const slot = h("div", { class: "whatif-slot" });
    const show = (state) => fill(slot, build(state.findings.find((each) => each.id === finding.id) ?? {}));
    offer().then(show, complain);
    return slot;
  };
  const searchOf = (finding) => searchFor(finding.id, () => ({ finding: finding.id }));

  if (page.replay.canEdit) {
    const button = page.addAction({ label: "What if…", icon: "fork", onClick: () => openForm(page).catch(complain) });
    const onClick = () => location.assign(page.url("upgrade"));
    const upgrade = page.addAction({ label: "Upgrade Kueue…", icon: "upload", onClick, menu: true });
    const update = () => {
      button.hidden = !simulated() || !page.replay.frames;
      upgrade.hidden = !page.replay.hasKueue;
    };
    page.on("status", update);
    page.on("cycles", update);
    update();
  }

  page.addFindingAction((finding, index) =>
    later(finding, ({ fixable, shrinkable }) => [
      page.replay.canEdit && fixable && simulated() && searchOf(finding).button("Find the fix", index === 0),
      page.replay.canEdit && shrinkable && smallButton("shrink", "Shrink it", () => openShrink(page, { finding: finding.id })),
    ]),
  );

  page.addFindingDetail((finding) =>
    later(finding, ({ fixable, searched }) => {
      if (!fixable || !simulated()) return null;
      const search = searchOf(finding);
      if (wanted === finding.kind && page.replay.canEdit) {
        wanted = null;
        search.start();
        queueMicrotask(() =>
          search.element.closest(".finding")?.querySelector(".finding-toggle[aria-expanded=false]")?.click(),
        );
      } else if (searched) search.resume();
      return search.element;
    }),
  );

  document.addEventListener("click", ({ target }) => {
    const opener = target.closest("[data-whatif]");
    if (opener) openForm(page, opener.dataset.whatif).catch(complain);
    const id = target.closest("[data-find-fix]")?.dataset.findFix;
    if (!id) return;
    const search = searchFor(id, () => ({ workload: id }));
    search.start();
    openDialog({ title: "Changes that admit it", body: search.element, wide: true });
  });

  offer().then((state) => showFamily(page, state), complain);
}

/** Reads a parameter and drops it from the address, so that a copied link does not carry it. */
function takeParameter(name) {
  const url = new URL(location.href);
  const value = url.searchParams.get(name);
  if (value !== null) {
    url.searchParams.delete(name);
    history.replaceState(history.state, "", url);
  }
  return value;
}

function smallButton(name, label, onclick) {
  return h("button", { type: "button", class: "button small", onclick }, icon(name), label);
}

/** Where this replay was forked from, and the forks that were made of it. */
function showFamily(page, { parent, changes, cycle, forks }) {
  if (parent || changes.length) {
    const origin = parent ? h("a", { href: parent.url }, parent.name) : "another replay";
    const what = changes.length > 0 && ` ${changes.join(". ")}.`;
    const text = h("p", {}, "A fork of ", origin, cycle ? [", from ", page.cycleLink(cycle), "."] : ".", what);
    const compare = parent && h("a", { class: "button small", href: page.url("compare") }, "Compare");
    page.addNotice(h("div", { class: "notice accent" }, icon("fork"), text, compare));
  }
  if (forks.length) {
    const row = (fork) =>
      h(
        "li",
        { class: "fix" },
        h(
          "span",
          {},
          h("a", { href: fork.url }, fork.name),
          h("span", { class: "muted" }, fork.cycle ? `, from cycle ${fork.cycle}` : ", from the start"),
        ),
        h("a", { class: "button small", href: `${fork.url}/compare` }, "Compare"),
      );
    const onClick = () =>
      openDialog({ title: "Forks of this replay", body: h("ul", { class: "plain" }, forks.map(row)) });
    page.addAction({ label: counted(forks.length, "fork"), icon: "fork", onClick, menu: true });
  }
}
