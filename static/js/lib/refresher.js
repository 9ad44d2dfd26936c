// Keeps something up to date without flooding the server.

const PATIENCE_MILLISECONDS = 400;
const RETRY = Symbol();
const RETRY_MILLISECONDS = 2000;

/**
 * Gives a function that runs `work(signal)`, one run at a time. Calls during a run become one more run after it,
 * so a held key shows steady progress and ends on the latest state. A slow run is aborted instead of awaited.
 * A run that could not reach the server is tried again until it does, and is reported once.
 */
export function refresher(work, onError) {
  let running = null;
  let again = false;
  let retry = null;

  return async function refresh(why) {
    const isRetry = why === RETRY;
    if (running) {
      again = true;
      if (performance.now() - running.since > PATIENCE_MILLISECONDS) running.controller.abort();
      return;
    }
    do {
      // A run that replaces an aborted one is never aborted itself, or steady calls would starve slow work.
      const since = running?.controller.signal.aborted ? Infinity : performance.now();
      running = { controller: new AbortController(), since };
      again = false;
      clearTimeout(retry);
      try {
        await work(running.controller.signal);
        retry = null;
      } catch (error) {
        if (error.name !== "AbortError" && !(error.passing && retry && isRetry)) onError(error);
        retry = error.passing ? setTimeout(() => refresh(RETRY), RETRY_MILLISECONDS) : null;
      }
    } while (again);
    running = null;
  };
}

/** Gives a function that runs `work` once before the next paint, however often it is called. */
export function eachFrame(work) {
  let waiting = false;
  return () => {
    if (waiting) return;
    waiting = true;
    requestAnimationFrame(() => {
      waiting = false;
      work();
    });
  };
}
