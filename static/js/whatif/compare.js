// The comparison page: waits for both replays to end, and then draws the shares.

import { drawChart } from "../charts/plot.js";
import { copy } from "../lib/dialog.js";
import { getJson } from "../lib/http.js";
import { pause } from "./jobs.js";

document.getElementById("copy-link").addEventListener("click", () => copy(location.href, "Link copied"));

const data = document.getElementById("shares-data");
if (data) {
  const { chart, seconds } = JSON.parse(data.textContent);
  drawChart(document.getElementById("shares"), chart, { from: 0, to: seconds });
}

const awaited = document.querySelector("[data-await]")?.dataset.await.split(" ");
if (awaited) {
  Promise.all(awaited.map(untilEnded)).then(
    () => location.reload(),
    (error) => (document.querySelector(".error").textContent = error.message),
  );
}

async function untilEnded(id) {
  for (let round = 0; ; round++) {
    const { status, hasReport } = await getJson(`/api/replays/${id}`);
    if (hasReport || !["queued", "running"].includes(status)) return;
    await pause(round);
  }
}
