// Follows a running replay over its socket, and resumes from the last cycle seen when the socket drops.
// The page draws windows, not the stream, so a message only means that there is more to fetch.

import { getJson } from "../lib/http.js";
import { refresher } from "../lib/refresher.js";

const REFRESH_MILLISECONDS = 400;
const LONGEST_REST_MILLISECONDS = 2000;
const LONGEST_RETRY_MILLISECONDS = 5000;
const ACCESS_ENDED = 4403;
const FINAL = ["done", "failed", "cancelled"];

/** Tells the page's parts what is new in the replay's state. */
export function announce(page, state, first = false) {
  const before = first ? {} : { ...page.replay };
  Object.assign(page.replay, state);
  if (state.status !== before.status || state.hasReport !== before.hasReport) {
    page.findings = state.findings;
    page.emit("status");
    if (state.hasReport) page.emit("findings");
  }
  if (state.frames !== before.frames) page.emit("cycles");
}

export function follow(page) {
  let after = page.replay.cycles;
  let retry = 250;
  let ended = page.replay.finished;

  let hearEnd;
  const end = new Promise((resolve) => (hearEnd = resolve));
  const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
  const catchUp = refresher(
    async () => {
      const began = performance.now();
      announce(page, await getJson(page.url("timeline/state")));
      const rest = Math.min(REFRESH_MILLISECONDS + 5 * (performance.now() - began), LONGEST_REST_MILLISECONDS);
      await Promise.race([pause(rest), end]);
    },
    // An open or reopened socket prompts another try by itself. After the last message, nothing would.
    () => ended && pause(LONGEST_RETRY_MILLISECONDS).then(catchUp),
  );

  function connection(state) {
    if (page.replay.connection === state) return;
    page.replay.connection = state;
    page.emit("status");
  }

  function connect() {
    const socket = new WebSocket(
      `${location.origin.replace(/^http/, "ws")}/ws/replays/${page.replay.id}?after=${after}`,
    );
    socket.onmessage = ({ data }) => {
      const { cycles = [], status } = JSON.parse(data);
      after = cycles.at(-1)?.through ?? cycles.at(-1)?.cycle ?? after;
      ended ||= FINAL.includes(status);
      if (ended) hearEnd();
      retry = 250;
      connection("open");
      catchUp();
    };
    socket.onclose = ({ code }) => {
      if (ended) return;
      connection(code === ACCESS_ENDED ? "refused" : "lost");
      if (code !== ACCESS_ENDED) setTimeout(connect, (retry = Math.min(retry * 2, LONGEST_RETRY_MILLISECONDS)));
    };
  }

  if (!ended) connect();
}
