// The form that changes what the replay assumed, and starts a new one.

import { openDialog } from "../lib/dialog.js";
import { getFragment, send } from "../lib/http.js";

export async function editScenario(page, path = "scenario", title = "Change the assumptions") {
  const body = await getFragment(page.url(path));
  const form = body.querySelector("form");
  const dialog = openDialog({ title, body });
  dialog.classList.add("scenario");

  form.addEventListener("click", ({ target }) => {
    if (target.closest("[data-close]")) dialog.close();
    const button = target.closest("[data-move]");
    if (button) move(button);
  });

  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    event.submitter.disabled = true;
    try {
      location.assign((await send(page.url(path), new FormData(form))).url);
    } catch (error) {
      form.querySelector(".error").textContent = error.message;
    } finally {
      event.submitter.disabled = false;
    }
  });
}

/** Swaps a workload with its neighbour: their places in the table, and their times of submission. */
function move(button) {
  const row = button.closest("tr");
  const earlier = button.dataset.move === "earlier";
  const other = earlier ? row.previousElementSibling : row.nextElementSibling;
  const [mine, theirs] = [row, other].map((each) => each?.querySelector("[name^=submit]"));
  if (!theirs) return;
  [mine.value, theirs.value] = [theirs.value, mine.value];
  // The other row is the one that moves, so the pressed button keeps the focus.
  if (earlier) row.after(other);
  else row.before(other);
}
