// Starts the page of a replay.

import * as explain from "../explain/extension.js";
import * as history from "../history/extension.js";
import * as manage from "../manage/extension.js";
import * as nodeMap from "../node_map/extension.js";
import * as overview from "../overview/extension.js";
import * as placement from "../placement/extension.js";
import * as recorded from "../recorded/extension.js";
import * as whatif from "../whatif/extension.js";
import { cycleOf } from "./findings.js";
import * as inspector from "./inspector.js";
import * as narrow from "./narrow.js";
import { Page } from "./page.js";
import * as progress from "./progress.js";
import { announce, follow } from "./stream.js";
import * as transport from "./transport.js";
import * as workloads from "./workloads.js";

const state = JSON.parse(document.getElementById("replay-state").textContent);
const page = new Page({ ...state });

const parts = [progress, transport, workloads, inspector, explain, placement, recorded, whatif, manage, overview];
for (const part of [...parts, history, nodeMap, narrow]) part.install(page);
land(page);
announce(page, state, true);
follow(page);

/** A link without a cycle opens on the summary, with the cursor where the worst finding is. */
function land({ view, replay }) {
  let chosen = null;
  const choose = () => {
    const { cycle, tab, selected } = view.get();
    const untouched = cycle === null || (cycle === chosen && tab === "summary");
    if (!untouched || !replay.cycles) return;
    chosen =
      replay.findings.find((finding) => cycleOf(finding, replay) !== null)?.cycle ??
      replay.firstDecision ??
      replay.firstCycle;
    view.set({ cycle: chosen, tab: tab ?? (selected ? "why" : "summary") }, { replace: true });
  };
  page.on("cycles", choose);
  page.on("findings", choose);
}
