// The what-if form. A control with `data-edit` stands for that edit, with its own value, once it is changed.

import { openDialog } from "../lib/dialog.js";
import { h } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { getFragment, getJson, send } from "../lib/http.js";
import { numberLines } from "../lib/line_numbers.js";

/** `section` opens the first part of the form that is marked as `data-SECTION`. */
export async function openForm(page, section) {
  const body = await getFragment(page.url("whatif/form"));
  const form = body.querySelector("form");
  const fields = form.elements;
  const say = (error) => (form.querySelector(".error").textContent = error?.message ?? "");
  let loaded = ""; // YAML that was fetched is no change until it is edited.

  fields.cycle.value = page.view.get().cycle ?? 1;
  const { kind, id } = page.selection() ?? {};
  if (fields.holder) {
    const selected = { queue: `ClusterQueue/${id}`, cohort: `Cohort/${id}` }[kind];
    if ([...fields.holder.options].some((option) => option.value === selected)) fields.holder.value = selected;
    await showHolder(page, form);
  }
  const opened = section ? form.querySelector(`[data-${section}]`) : null;
  for (const each of opened ? form.querySelectorAll("details") : []) each.open = each === opened;
  openDialog({ title: "What if…", body, wide: true });
  numberLines(fields.yaml);
  opened?.scrollIntoView();

  async function start(button, request) {
    button.disabled = true;
    try {
      const cycle = fields.from.value === "cycle" ? whole(fields.cycle, "The cycle") : null;
      // YAML replaces whole objects, so it goes first and the other changes build on it.
      const edits = [...yamlEdits(fields, loaded), ...settings(form), ...jobEdits(fields), ...failures(fields)];
      location.assign((await send(page.url("whatif/forks"), { ...request, edits, cycle })).compare);
    } catch (error) {
      say(error);
    } finally {
      button.disabled = false;
    }
  }

  form.addEventListener("submit", (event) => {
    event.preventDefault();
    start(event.submitter, {});
  });

  form.addEventListener("click", ({ target }) => {
    const button = target.closest("[data-preset]");
    if (button) start(button, { preset: button.dataset.preset });
    const arrow = target.closest("[data-move]");
    if (arrow) move(arrow);
  });

  form.addEventListener("input", ({ target }) => {
    say(null);
    if (target === fields.cycle) fields.from.value = "cycle";
    if (target.matches(CONTROLS)) target.classList.toggle("changed", isChanged(target));
    const named = NAMING.filter((name) => fields[name]?.value.trim());
    const count = changedControls(form).length + named.length + yamlEdits(fields, loaded).length;
    form.querySelector("[data-count]").textContent = count ? counted(count, "change") : "";
  });

  fields.holder?.addEventListener("change", () => showHolder(page, form).catch(say));

  fields.object.addEventListener("keydown", (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    fields.yaml.focus();
  });

  fields.object.addEventListener("change", async () => {
    if (!fields.object.value.trim()) return;
    try {
      const { text } = await getJson(page.url("whatif/yaml", { of: fields.object.value }));
      // What the user has typed is never thrown away.
      const kept = yamlEdits(fields, loaded).length ? `${fields.yaml.value.trimEnd()}\n---\n` : "";
      fields.yaml.value = kept + text;
      loaded = text;
      fields.yaml.dispatchEvent(new Event("input"));
    } catch (error) {
      say(error);
    }
  });
}

/** Each queue's controls are fetched once and then only hidden, so that changes to several add up. */
async function showHolder(page, form) {
  const holders = form.querySelector("[data-holders]");
  const of = form.elements.holder.value;
  const isThere = () => [...holders.children].some((each) => each.dataset.holder === of);
  if (!isThere()) {
    const controls = await getFragment(page.url("whatif/queue", { of }));
    if (!isThere()) holders.append(h("div", { dataset: { holder: of } }, controls));
  }
  for (const each of holders.children) each.hidden = each.dataset.holder !== form.elements.holder.value;
}

const CONTROLS = "[data-edit]";
const NAMING = ["reprioritised", "finished", "job", "stopped", "failedPod", "failedNode"];

function isChanged(control) {
  if (control.type === "checkbox") return control.checked !== control.defaultChecked;
  if (control.tagName === "SELECT") return !control.selectedOptions[0].defaultSelected;
  return control.value.trim() !== control.defaultValue;
}

function changedControls(form) {
  return [...form.querySelectorAll(CONTROLS)].filter(isChanged);
}

function settings(form) {
  return changedControls(form).map((control) => {
    const edit = { ...JSON.parse(control.dataset.edit), value: valueIn(control) };
    return edit.type === "SetScenario" ? { type: edit.type, fields: { [edit.field]: edit.value } } : edit;
  });
}

function valueIn(control) {
  if (control.type === "checkbox") return control.checked;
  if (control.tagName === "SELECT") return JSON.parse(control.value);
  if (control.type !== "number") return control.value.trim();
  return !control.value && control.validity.valid ? null : whole(control, control.ariaLabel);
}

/** Swaps a job with its neighbour: their places in the table, and their times of submission. */
function move(arrow) {
  const row = arrow.closest("tr");
  const earlier = arrow.dataset.move === "earlier";
  const other = earlier ? row.previousElementSibling : row.nextElementSibling;
  const timeOf = (each) => each?.querySelector("[data-submission] input");
  const [mine, theirs] = [row, other].map(timeOf);
  if (!theirs) return;
  [mine.value, theirs.value] = [theirs.value, mine.value];
  // The other row is the one that moves, so the pressed button keeps the focus.
  if (earlier) row.after(other);
  else row.before(other);
  // Equal times would leave the order as it was, so each later job gives way by a second.
  for (let above = earlier ? row : other; timeOf(above); above = above.nextElementSibling) {
    const [first, second] = [above, above.nextElementSibling].map(timeOf);
    if (second && Number(second.value) <= Number(first.value)) second.value = Number(first.value) + 1;
    first.dispatchEvent(new Event("input", { bubbles: true }));
  }
}

function jobEdits(fields) {
  const [key, workload, name, stopped] = NAMING.map((each) => fields[each]?.value.trim());
  if (!key && (fields.newPriority?.value || fields.newPriority?.validity.badInput))
    throw new Error("Name the job that is to get the new priority.");
  const isSet = (each) => fields[each] && isChanged(fields[each]);
  if (!name && ["pods", "priority", "requests", "runSeconds"].some(isSet)) throw new Error("Name the job to submit.");
  return [
    key && {
      type: "SetField",
      kind: "Workload",
      key,
      field: "priority",
      value: whole(fields.newPriority, "The new priority"),
    },
    stopped && { type: "SetField", kind: "Workload", key: stopped, field: "active", value: false },
    workload && { type: "Finish", workload },
    name && {
      type: "Submit",
      name,
      queue: fields.queue.value,
      requests: requestsIn(fields.requests.value),
      pods: whole(fields.pods, "The number of pods"),
      priority: whole(fields.priority, "The job's priority"),
      runSeconds: fields.runSeconds.value ? whole(fields.runSeconds, "The run time") : null,
    },
  ].filter(Boolean);
}

function failures(fields) {
  const named = Object.entries({ pod: fields.failedPod, node: fields.failedNode })
    .map(([of, input]) => ({ type: "Fail", of, name: input?.value.trim() }))
    .filter((each) => each.name);
  const isTimed = fields.failedSeconds?.value || fields.failedSeconds?.validity.badInput;
  if (isTimed && !named.length) throw new Error("Name the job or the node that is to fail.");
  const seconds = isTimed ? whole(fields.failedSeconds, "The length of the failure") : null;
  return named.map((each) => ({ ...each, seconds }));
}

function yamlEdits(fields, loaded) {
  const text = fields.yaml.value;
  return text.trim() && text !== loaded ? [{ type: "ApplyYaml", text, inflight: fields.inflight.checked }] : [];
}

function requestsIn(text) {
  const pairs = text
    .split(",")
    .filter((part) => part.trim())
    .map((part) => part.split(/[=:]/).map((word) => word.trim()));
  if (pairs.some((pair) => pair.length !== 2 || pair.includes("")))
    throw new Error("Give the requests as: cpu=4, nvidia.com/gpu=1");
  return Object.fromEntries(pairs);
}

function whole(input, subject) {
  if (!input.value || !input.validity.valid)
    throw new Error(`${subject}: ${input.validationMessage || "give a whole number."}`);
  return Number(input.value);
}
