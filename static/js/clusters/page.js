// The page of a recorded cluster. Its socket tells when something has changed, and the panels are then fetched again.

import { h } from "../lib/dom.js";
import { getFragment, send } from "../lib/http.js";
import { refresher } from "../lib/refresher.js";
import { ask, rename } from "../manage/extension.js";
import { openSharing } from "../manage/sharing.js";
import { showPast } from "./past.js";

const ACCESS_ENDED = 4403;
const REST_MILLISECONDS = 1000;
const QUIET_SECONDS = 15; // Waits grow even while nothing changes.
const RETRY_MILLISECONDS = 2000;
const FOCUSABLE = "a, button, summary, [tabindex]";

const { id, name } = /** @type {HTMLElement} */ (document.querySelector(".cluster")).dataset;
const route = `/api/clusters/${id}`;
const connection = /** @type {HTMLElement} */ (document.getElementById("connection"));
const refreshPast = showPast(route);
/** The HTML that the server last sent for each panel. */
const served = new Map();
let pressed = false;
addEventListener("pointerdown", () => (pressed = true));
for (const end of ["pointerup", "pointercancel"]) addEventListener(end, () => setTimeout(() => (pressed = false)));

/** @param {number} milliseconds */
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

const refresh = refresher(async () => {
  const fragment = await getFragment(`/c/${id}/panels`);
  while (pressed) await pause(100); // A link that is replaced in the middle of a click is not followed.
  for (const panel of [...fragment.children]) replace(panel);
  refreshPast();
  await pause(REST_MILLISECONDS);
}, console.warn);

/**
 * What was unfolded stays so, and the focus stays where it was.
 * @param {Element} panel
 */
function replace(panel) {
  const old = document.getElementById(panel.id);
  if (!old || served.get(panel.id) === panel.outerHTML) return;
  served.set(panel.id, panel.outerHTML);
  const unfolded = new Set([...old.querySelectorAll("details[open]")].map((each) => each.id));
  for (const each of panel.querySelectorAll("details")) each.open = unfolded.has(each.id);
  const focused = [...old.querySelectorAll(FOCUSABLE)].findIndex((each) => each.matches(":focus"));
  old.replaceWith(panel);
  /** @type {HTMLElement | undefined} */ (panel.querySelectorAll(FOCUSABLE)[focused])?.focus({ preventScroll: true });
}

function follow() {
  const socket = new WebSocket(`${location.origin.replace(/^http/, "ws")}/ws/clusters/${id}`);
  let shown = "";
  socket.onmessage = ({ data }) => {
    const state = JSON.parse(data);
    const news = JSON.stringify({ ...state, until: Math.floor(state.until / QUIET_SECONDS) });
    connection.hidden = true;
    if (news !== shown) refresh(undefined);
    shown = news;
  };
  socket.onclose = ({ code }) => {
    const hasEnded = code === ACCESS_ENDED;
    connection.hidden = false;
    connection.textContent = hasEnded
      ? "This history has been deleted, or is no longer shared with you."
      : "The server cannot be reached, so this page is not up to date.";
    if (!hasEnded) setTimeout(follow, RETRY_MILLISECONDS);
  };
}

function remove() {
  const warning = " will be gone for good, and its recorder will stop. Replays of its stretches stay.";
  ask("Delete", "history", h("p", {}, "The history of ", h("strong", {}, name), warning), "danger", async () => {
    await send(route, undefined, "DELETE");
    location.assign("/");
  });
}

const actions = {
  share: () => openSharing(route, {}, "cluster", "open any stretch of its history"),
  rename: () => rename(route, name, "cluster"),
  delete: remove,
};
for (const [action, run] of Object.entries(actions)) document.getElementById(action)?.addEventListener("click", run);
refreshPast();
follow();
