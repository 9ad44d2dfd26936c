// Moving through the cycles and along the axis, by button and by key.

import { copy, openDialog } from "../lib/dialog.js";
import { counted, number, seconds } from "../lib/format.js";

const PLAY_MILLISECONDS = 700;
const KEYS = {
  ArrowLeft: "previous",
  ArrowRight: "next",
  "Shift+ArrowLeft": "previousDecision",
  "Shift+ArrowRight": "nextDecision",
  " ": "play",
  "[": "first",
  "]": "last",
  "+": "zoomIn",
  "=": "zoomIn",
  w: "zoomIn",
  "-": "zoomOut",
  s: "zoomOut",
  0: "fit",
  a: "panLeft",
  d: "panRight",
  "/": "search",
  c: "copyLink",
  "?": "help",
  Escape: "deselect",
};

export function install(page) {
  const input = document.getElementById("cycle-number");
  const button = (command) => document.querySelector(`[data-command="${command}"]`);
  let playing = null;

  const move = (cycle, options) => {
    const { firstCycle, cycles } = page.replay;
    if (cycles && Number.isFinite(cycle)) page.go({ cycle: Math.min(Math.max(cycle, firstCycle), cycles) }, options);
  };
  const current = () => page.view.get().cycle ?? 0;
  // A recording's cycle numbers have gaps, which only the server knows.
  const neighbour = (side) =>
    page.replay.source === "recorded" && page.cursor ? page.cursor[side] : current() + (side === "next" ? 1 : -1);

  const play = (on) => {
    clearInterval(playing);
    playing = on ? setInterval(advance, PLAY_MILLISECONDS) : null;
    button("play").setAttribute("aria-pressed", on);
  };
  const advance = () => {
    if (current() >= page.replay.cycles && page.replay.finished) play(false);
    else move(neighbour("next"), { replace: true });
  };

  addEventListener("popstate", () => play(false));
  const audience = () => {
    if (page.replay.linkKey) return " It opens for anyone who has it.";
    return page.replay.accounts ? " It opens for those with whom the replay is shared." : "";
  };
  const commands = {
    previous: (options) => move(neighbour("previous"), options),
    next: (options) => move(neighbour("next"), options),
    previousDecision: (options) => move(page.cursor?.previousDecision, options),
    nextDecision: (options) => move(page.cursor?.nextDecision, options),
    first: () => move(page.replay.firstCycle),
    last: () => move(page.replay.cycles),
    play: () => {
      if (!playing) move(current() >= page.replay.cycles ? page.replay.firstCycle : neighbour("next"));
      play(!playing);
    },
    zoomIn: () => page.timeline.zoom(2),
    zoomOut: () => page.timeline.zoom(0.5),
    fit: () => page.view.set({ from: null, to: null }),
    panLeft: () => page.timeline.pan(-0.2),
    panRight: () => page.timeline.pan(0.2),
    search: () => document.getElementById("search").focus(),
    copyLink: () => copy(sharedLink(page), `Copied a link to this view.${audience()}`),
    deselect: () => page.view.set({ selected: null, ...(page.panels.current === "why" && { tab: "cycle" }) }),
    help: () =>
      openDialog({ title: "Keys and gestures", body: document.getElementById("help").content.cloneNode(true) }),
  };

  document.addEventListener("click", (event) => {
    commands[event.target.closest("[data-command]")?.dataset.command]?.();
    if (event.target.closest("#menu .button")) document.getElementById("menu").hidePopover();
  });

  document.addEventListener("keydown", (event) => {
    const command = KEYS[`${event.shiftKey && event.key.startsWith("Arrow") ? "Shift+" : ""}${event.key}`];
    if (!command || belongsElsewhere(event)) return;
    event.preventDefault();
    // A held key is one move for the Back button.
    commands[command]({ replace: event.repeat });
  });

  input.addEventListener("change", () => {
    move(Number.parseInt(input.value.replaceAll(",", ""), 10));
    input.value = page.view.get().cycle ?? "";
  });

  const update = () => {
    const { cursor, replay } = page;
    document.title = `${cursor ? `Cycle ${cursor.cycle} · ` : ""}${replay.title} · Cyclescope`;
    if (document.activeElement !== input) input.value = page.view.get().cycle ?? "";
    input.style.width = `${String(replay.cycles).length + 2.5}ch`;
    document.getElementById("cycle-count").textContent = `of ${number(replay.cycles)}`;
    document.getElementById("cycle-time").textContent = cursor
      ? `at ${seconds(+cursor.at.toFixed(3))}`
      : counted(replay.cycles, "cycle");
    const possible = {
      previous: current() > replay.firstCycle,
      next: current() < replay.cycles,
      previousDecision: cursor?.previousDecision,
      nextDecision: cursor?.nextDecision,
      play: replay.cycles > 1,
    };
    // Not `disabled`: a disabled button would drop the keyboard's focus at the last cycle.
    for (const [command, can] of Object.entries(possible)) button(command).setAttribute("aria-disabled", !can);
  };
  page.on("cursor", update);
  page.on("cycles", update);
  page.view.watch(["cycle"], update);
}

function sharedLink(page) {
  const url = new URL(page.view.link());
  if (!page.replay.linkKey || url.searchParams.has("key")) return url.href;
  return `${url.href}${url.search ? "&" : "?"}key=${page.replay.linkKey}`;
}

function belongsElsewhere(event) {
  if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey) return true;
  if (document.querySelector("dialog[open], :popover-open") || event.target.closest("input, textarea, select"))
    return true;
  return event.key === " " && Boolean(event.target.closest("button, a, summary, #panel, .scroll, .lanes"));
}
