// The view state: everything that a colleague needs to see the same thing. It lives in the URL.

import { format, parse } from "./address.js";

// Browsers throttle pages that write their history at the rate of a drag.
const SETTLE_MILLISECONDS = 150;

export class View {
  #state = parse(location.href);
  #watchers = [];
  #pendingWrite = null;

  constructor() {
    addEventListener("popstate", () => {
      this.#cancelWrite();
      this.#become(parse(location.href));
    });
  }

  get() {
    return this.#state;
  }

  /** Changes the view. With `replace`, Back skips the change. */
  set(patch, { replace = false } = {}) {
    if (Object.entries(patch).every(([name, value]) => this.#state[name] === value)) return;
    const next = { ...this.#state, ...patch };
    if (replace) {
      this.#pendingWrite ??= setTimeout(() => this.#write(), SETTLE_MILLISECONDS);
    } else {
      if (this.#pendingWrite) this.#write();
      history.pushState(null, "", format(next, location.href));
    }
    this.#become(next);
  }

  /** Calls `listener(state)` whenever one of the named fields changes. */
  watch(names, listener) {
    this.#watchers.push({ names, listener });
  }

  /** The full URL of this view, or of a variation on it. */
  link(patch = {}) {
    return location.origin + format({ ...this.#state, ...patch }, location.href);
  }

  #become(next) {
    const previous = this.#state;
    this.#state = next;
    for (const { names, listener } of this.#watchers) {
      if (names.some((name) => previous[name] !== next[name])) listener(this.#state);
    }
  }

  #write() {
    this.#cancelWrite();
    history.replaceState(null, "", this.link());
  }

  #cancelWrite() {
    clearTimeout(this.#pendingWrite);
    this.#pendingWrite = null;
  }
}
