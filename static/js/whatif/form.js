// The what-if form. A control with `data-edit` stands for that edit, with its own value, once it is changed.

import { openDialog } from "../lib/dialog.js";
import { h } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { getFragment, getJson, send } from "../lib/http.js";

export async function openForm(page) {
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
  openDialog({ title: "What if…", body, wide: true });

  async function start(button, wish) {
    button.disabled = true;
    try {
      const cycle = fields.from.value === "cycle" ? whole(fields.cycle, "The cycle") : null;
      // YAML replaces whole objects, so it goes first and the other changes build on it.
      const edits = [...yamlEdits(fields, loaded), ...settings(form), ...jobEdits(fields)];
      location.assign((await send(page.url("whatif/forks"), { ...wish, edits, cycle })).compare);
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
  });

  form.addEventListener("input", ({ target }) => {
    say(null);
    if (target === fields.cycle) fields.from.value = "cycle";
    if (target.matches(CONTROLS)) target.classList.toggle("changed", isChanged(target));
    const named = ["reprioritised", "finished", "job"].filter((name) => fields[name]?.value.trim());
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

const CONTROLS = "[data-edit], [data-scenario]";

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
    const { edit, scenario, json } = control.dataset;
    if (scenario)
      return { type: "SetScenario", fields: { [scenario]: control.value ? whole(control, scenario) : null } };
    if (control.type === "checkbox") return { ...JSON.parse(edit), value: control.checked };
    return { ...JSON.parse(edit), value: json === undefined ? control.value.trim() : JSON.parse(control.value) };
  });
}

function jobEdits(fields) {
  const [key, workload, name] = ["reprioritised", "finished", "job"].map((each) => fields[each]?.value.trim());
  return [
    key && {
      type: "SetField",
      kind: "Workload",
      key,
      field: "priority",
      value: whole(fields.newPriority, "The new priority"),
    },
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
