// What every page does: the theme switch and the copy buttons.

import { copy } from "./lib/dialog.js";
import { toggleTheme } from "./lib/palette.js";

document.getElementById("theme").addEventListener("click", toggleTheme);

document.addEventListener("click", (event) => {
  const button = event.target.closest("[data-copy]");
  if (button) copy(button.dataset.copy);
});
