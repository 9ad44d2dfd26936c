// Dialogs and passing messages.

import { h, iconButton } from "./dom.js";

const TOAST_MILLISECONDS = 2500;

/** Opens a modal dialog, which is removed when it closes. */
export function openDialog({ title, body, wide = false }) {
  const close = iconButton("close", "Close", { onclick: () => dialog.close() });
  const dialog = h(
    "dialog",
    { class: wide ? "dialog wide" : "dialog", "aria-label": title, onclose: () => dialog.remove() },
    h("div", { class: "dialog-head" }, h("h2", {}, title), close),
    h("div", { class: "dialog-body", tabindex: 0 }, body),
    // The page's own would be behind the dialog.
    h("div", { class: "toasts", role: "status" }),
  );
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

export function toast(text) {
  const message = [...document.querySelectorAll(".toasts")].at(-1).appendChild(h("p", {}, text));
  setTimeout(() => message.remove(), TOAST_MILLISECONDS);
}

export async function copy(text, done = "Copied") {
  try {
    await navigator.clipboard.writeText(text);
    toast(done);
  } catch {
    // Browsers keep the clipboard from pages that are served over plain HTTP.
    const box = h("textarea", { rows: 4, readonly: true, "aria-label": "Text to copy" }, text);
    openDialog({ title: "Copy this", body: box });
    box.focus();
    box.select();
  }
}
