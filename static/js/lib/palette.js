// The theme's colours, for what CSS cannot reach: canvases and Plotly.

const systemDark = matchMedia("(prefers-color-scheme: dark)");
const resolved = new Map();
const listeners = [];

/** The current value of a colour token, such as "accent". */
export function colour(token) {
  if (!resolved.has(token)) {
    // A custom property reads back as written, light-dark() included. Only a real property resolves it.
    const probe = document.body.appendChild(document.createElement("i"));
    probe.style.color = `var(--${token})`;
    resolved.set(token, getComputedStyle(probe).color);
    probe.remove();
  }
  return resolved.get(token);
}

export function onThemeChange(listener) {
  listeners.push(listener);
}

export function toggleTheme() {
  const root = document.documentElement;
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : systemDark.matches;
  root.dataset.theme = dark ? "light" : "dark";
  changed();
  try {
    localStorage.setItem("theme", root.dataset.theme);
  } catch {
    // Storage is blocked: the choice lasts for this page only.
  }
}

function changed() {
  resolved.clear();
  for (const listener of listeners) listener();
}

systemDark.addEventListener("change", changed);
