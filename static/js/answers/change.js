// Sends the change that a plan or a check is about, and goes to the address that names it.

import { send } from "../lib/http.js";

const alert = document.querySelector("header .error");
for (const form of document.querySelectorAll("form[data-changes]")) {
  if (!(form instanceof HTMLFormElement && alert instanceof HTMLElement)) continue;
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const button = /** @type {HTMLButtonElement} */ (form.querySelector("button"));
    button.disabled = true;
    try {
      const address = new URL(location.href);
      address.searchParams.set("change", (await send(form.dataset.changes, new FormData(form))).change);
      location.assign(address);
    } catch (error) {
      alert.textContent = /** @type {Error} */ (error).message;
      alert.hidden = false;
    } finally {
      button.disabled = false;
    }
  });
}
