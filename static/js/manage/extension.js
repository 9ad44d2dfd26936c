// Share, rename, export and delete, in the top bar of a replay.

import { openDialog } from "../lib/dialog.js";
import { h } from "../lib/dom.js";
import { send } from "../lib/http.js";
import { openSharing } from "./sharing.js";

export function install(page) {
  const route = `/api/replays/${page.replay.id}`;
  const { accounts, owned } = page.replay;
  const add = (label, icon, onClick, menu = true) => page.addAction({ label, icon, onClick, menu });

  if (owned && accounts)
    add("Share", "share", () => openSharing(route, page.replay).catch((error) => page.complain(error)), false);
  if (owned) add("Rename", "edit", () => rename(route, page.replay.title));
  const download = add("Export as a file", "download", () => h("a", { href: `${route}/export`, download: "" }).click());
  if (owned) add("Delete", "trash", () => remove(route, page.replay.title));

  const update = () => (download.disabled = page.replay.status !== "done");
  page.on("status", update);
  update();
}

export function rename(route, title, noun = "replay") {
  const name = h("input", { value: title, maxlength: 200, required: true });
  ask("Rename", noun, h("label", { class: "field" }, h("span", {}, "Name"), name), "primary", async () => {
    await send(route, { name: name.value }, "PATCH");
    location.reload();
  });
  name.select();
  name.focus();
}

export function remove(route, title, then = () => location.assign("/")) {
  const warning = h(
    "p",
    {},
    h("strong", {}, title),
    " will be gone for good, and links to it will stop working. Its forks stay.",
  );
  ask("Delete", "replay", warning, "danger", async () => {
    await send(route, undefined, "DELETE");
    then();
  });
}

/** A dialog with one thing to do, which stays open to say why if that fails. */
export function ask(verb, noun, body, tone, act) {
  const problem = h("p", { class: "error", role: "alert" });
  const onsubmit = (event) => {
    event.preventDefault();
    act().catch((error) => (problem.textContent = error.message));
  };
  const cancel = h("button", { type: "button", class: "button", onclick: () => dialog.close() }, "Cancel");
  const buttons = h("div", { class: "form-actions" }, cancel, h("button", { class: `button ${tone}` }, verb));
  const dialog = openDialog({
    title: `${verb} this ${noun}`,
    body: h("form", { class: "stack", onsubmit }, body, problem, buttons),
  });
}
