// Forks the replay onto the other release, and opens the two side by side.

import { send } from "../lib/http.js";

const button = document.getElementById("side-by-side");
const alert = document.querySelector("header .error");
if (button instanceof HTMLButtonElement && alert instanceof HTMLElement) {
  button.addEventListener("click", async () => {
    const { forks, release } = button.dataset;
    const edit = { type: "SetScenario", fields: { kueueVersion: release }, label: `Run Kueue ${release}` };
    button.disabled = true;
    try {
      location.assign((await send(forks, { edits: [edit] })).compare);
    } catch (error) {
      alert.textContent = /** @type {Error} */ (error).message;
      alert.hidden = false;
    } finally {
      button.disabled = false;
    }
  });
}
