// The form for what the node layer assumes, which starts a new replay.

import { openDialog } from "../lib/dialog.js";
import { getFragment, send } from "../lib/http.js";

export async function editSettings(page) {
  const url = page.url("placement/settings");
  const body = await getFragment(url);
  const form = body.querySelector("form");
  const dialog = openDialog({ title: "Pods and nodes", body });
  dialog.classList.add("scenario");
  form.querySelector("[data-close]").onclick = () => dialog.close();
  form.onsubmit = async (event) => {
    event.preventDefault();
    try {
      location.assign((await send(url, new FormData(form))).url);
    } catch (error) {
      form.querySelector(".error").textContent = error.message;
    }
  };
}
