// Recorded history: how well the engine agrees with it, and the ways from it into a simulated replay.

import { openDialog } from "../lib/dialog.js";
import { h, icon } from "../lib/dom.js";
import { getFragment, send } from "../lib/http.js";

const FIXABLE = ["preemption-loop", "illegal-preemption"];

export function install(page) {
  const isRecorded = () => page.replay.source === "recorded";
  const canRewind = () => page.replay.canEdit && page.replay.hasKueue && (!isRecorded() || hasQuotas);
  const complain = (error) => page.complain(error);
  const fragment = (path, signal) => isRecorded() && getFragment(page.url(`recorded/${path}`), signal);
  let hasQuotas = false;

  page.addPanel({ id: "summary", order: 11, render: (_, signal) => fragment("summary", signal) });
  const ofCycle =
    (part) =>
    ({ cycle }, signal) =>
      cycle !== null && fragment(`cycles/${cycle}${part}`, signal);
  page.addPanel({ id: "cycle", order: 19, watch: ["cycle"], render: ofCycle("/differences") });
  page.addPanel({ id: "cycle", order: 21, watch: ["cycle"], render: ofCycle("") });

  const onClick = () => chooseMoment(page).catch(complain);
  const inBar = page.addAction({ label: "Rewind…", icon: "rewind", onClick });
  const inMenu = page.addAction({ label: "Rewind…", icon: "rewind", onClick, menu: true });
  const showActions = () => {
    inBar.hidden = !canRewind() || !isRecorded();
    inMenu.hidden = !canRewind() || isRecorded();
  };
  showActions();

  const notice = page.addNotice(h("div", { hidden: true }));
  let noticed = null;
  const showNotice = async () => {
    if (noticed === page.replay.hasReport) return;
    noticed = page.replay.hasReport;
    notice.replaceChildren(await getFragment(page.url("recorded/notice")));
    notice.hidden = !notice.firstElementChild;
    hasQuotas = notice.querySelector("[data-has-quotas]") !== null;
    showActions();
    if (isRecorded() && page.replay.hasReport) page.addFindingAction(findingAction);
  };
  page.on("status", () => showNotice().catch(complain));
  showNotice().catch(complain);

  function findingAction(finding, index) {
    if (!canRewind()) return null;
    const button = (name, label, wish, then) => {
      const onclick = () => start(page, wish, then).catch(complain);
      return h("button", { type: "button", class: "button small", onclick }, icon(name), label);
    };
    if (finding.source !== "recorded") return button("play", "Replay forward from the dump", { to: "dump" });
    if (!FIXABLE.includes(finding.kind)) return null;
    return button("wrench", "Rewind and find a fix", { finding: index }, `?fix=${finding.kind}`);
  }

  document.addEventListener("click", ({ target }) => {
    const button = target.closest("[data-rewind]");
    if (button) start(page, { to: button.dataset.rewind }).catch(complain);
  });
}

async function start(page, wish, then = "") {
  const { url } = await send(page.url("recorded/rewind"), wish);
  location.assign(url + then);
}

async function chooseMoment(page) {
  const body = await getFragment(page.url("recorded/rewind", { cycle: page.view.get().cycle }));
  const form = body.querySelector("form");
  const { to, time } = form.elements;
  time.addEventListener("input", () => (to.value = "time"));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const wish = { to: to.value === "time" ? `${time.value}Z` : to.value };
    start(page, wish).catch((error) => (form.querySelector(".error").textContent = error.message));
  });
  openDialog({ title: "Rewind", body });
}
