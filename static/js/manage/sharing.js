// The dialog in which an owner decides who else sees a replay.

import { openDialog } from "../lib/dialog.js";
import { codeBlock, fill, h } from "../lib/dom.js";
import { getJson, send } from "../lib/http.js";

export async function openSharing(route, replay, noun = "replay", work = "fork it and search for fixes") {
  const problem = h("p", { class: "error", role: "alert" });
  const address = h("div");
  const boxes = { team: checkbox("team"), link: checkbox("link") };
  let sharing = await getJson(`${route}/sharing`);

  function checkbox(name) {
    const onchange = async ({ target }) => {
      problem.textContent = "";
      try {
        sharing = await send(`${route}/sharing`, { [name]: target.checked }, "PATCH");
      } catch (error) {
        problem.textContent = error.message;
      }
      show();
    };
    return h("input", { type: "checkbox", onchange });
  }

  function show() {
    replay.linkKey = sharing.link ? new URL(sharing.link).searchParams.get("key") : "";
    boxes.team.checked = sharing.team;
    boxes.link.checked = sharing.link !== null;
    fill(address, sharing.link && codeBlock(linkToThisView(sharing.link)));
  }

  const choice = (box, label, help) =>
    h("label", { class: "check" }, box, h("span", {}, label, h("br"), h("small", {}, help)));
  const body = h(
    "div",
    { class: "stack" },
    h("p", {}, `A ${noun} is yours alone until you share it.`),
    choice(boxes.team, "Everyone who can sign in", `They see it in their list, and can ${work}.`),
    choice(boxes.link, "Anyone with the link", "Read-only, with no sign-in. Turning this off ends the link for good."),
    address,
    problem,
  );
  show();
  openDialog({ title: `Share this ${noun}`, body });
}

function linkToThisView(link) {
  const here = new URL(location.href);
  here.searchParams.set("key", new URL(link).searchParams.get("key"));
  return here.href;
}
