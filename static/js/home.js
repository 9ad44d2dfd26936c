// Uploading. Dropped or chosen files go at once, with what was just put in the paste box.

import { bytes, counted } from "./lib/format.js";
import { refusal, send } from "./lib/http.js";
import { numberLines } from "./lib/line_numbers.js";
import { remove } from "./manage/extension.js";

const form = document.getElementById("upload");
const { files: chooser, text, redact } = form.elements;
const sending = document.getElementById("sending");
const [words, bar, error] = [
  sending.querySelector("[role=status]"),
  sending.querySelector("progress"),
  form.querySelector(".error"),
];
let request = null;
let sent = { files: [], whole: false };
let isFresh = false; // The box was edited since the last upload. Older text does not go along with a drop.
const [IN_FLIGHT_BYTES, IN_FLIGHT_SECONDS] = [2 ** 24, 5];

function upload(files, withText = isFresh || !files.length) {
  const pasted = withText ? text.value.trim() : "";
  if (request) return;
  if (!files.length && !pasted) return refuse("Drop a file, or paste some YAML first.");
  const body = new FormData();
  for (const file of files) body.append("files", file);
  if (pasted) body.append("text", text.value);
  if (redact.checked) body.append("redact", "1");
  const what = [
    files.length === 1 ? files[0].name : files.length && counted(files.length, "file"),
    pasted && "the pasted text",
  ]
    .filter(Boolean)
    .join(" and ");

  // Only XMLHttpRequest tells how far an upload has got.
  request = new XMLHttpRequest();
  const began = performance.now();
  request.upload.onprogress = ({ loaded, total }) => {
    // Progress is reported late, so an upload that is near its end may be with the server already.
    const secondsLeft = ((performance.now() - began) / 1000) * ((total - loaded) / loaded);
    sent.whole = total - loaded < IN_FLIGHT_BYTES || secondsLeft < IN_FLIGHT_SECONDS;
    if (request?.onload) report(`Uploading ${what}: ${bytes(loaded)} of ${bytes(total)}`, loaded / total);
  };
  sent = { files, whole: true, withText: Boolean(pasted) };
  isFresh = false;
  request.upload.onload = () => {
    sent.whole = true;
    if (!request?.onload) return;
    report(`Reading ${what}, and ${redact.checked ? "replacing names" : "stripping secrets"}`, null);
  };
  request.onload = () => {
    if (request.status === 202) location.assign(JSON.parse(request.responseText).url);
    else refuse(refusal(request.status, request.responseText));
  };
  request.onerror = () =>
    refuse(
      "The upload did not get through. The server may be away, or a folder was dropped: drop its files or an archive of it.",
    );
  request.open("POST", "/api/replays");
  request.send(body);
  error.textContent = "";
  report(`Uploading ${what}`, 0);
}

// Once the server has the whole upload it stores a replay, even if we hang up. So that one is awaited and deleted.
async function withdraw() {
  const old = request;
  old.onload = old.onerror = null;
  if (!sent.whole) return old.abort();
  report("Taking the upload back. Keep this page open.", null);
  await new Promise((resolve) => (old.onloadend = resolve));
  if (old.status === 0) throw new Error("The server cannot be reached.");
  if (old.status === 202) await send(`/api/replays/${JSON.parse(old.responseText).id}`, undefined, "DELETE");
}

function withdrawThen(next) {
  if (!request?.onload) return;
  withdraw().then(
    () => {
      refuse("");
      next();
    },
    (cause) => refuse(`${cause.message} The upload may still be among the recent replays. If so, delete it there.`),
  );
}

function report(message, fraction) {
  sending.hidden = false;
  words.textContent = message;
  if (fraction === null) bar.removeAttribute("value");
  else bar.value = fraction;
}

function refuse(message) {
  request = null;
  sending.hidden = true;
  error.textContent = message;
  chooser.value = ""; // Or choosing the same file again, once mended, would be no change.
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  upload([]);
});
chooser.addEventListener("change", () => upload([...chooser.files]));
sending.querySelector("button").addEventListener("click", () => withdrawThen(() => {}));
redact.addEventListener("change", () => withdrawThen(() => upload(sent.files, sent.withText)));
text.addEventListener("input", () => (isFresh = true));
text.addEventListener(
  "keydown",
  (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && form.requestSubmit(),
);
numberLines(text);

document.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-delete]");
  if (button) remove(`/api/replays/${button.dataset.delete}`, button.dataset.name, () => location.reload());
});

const examples = document.querySelector(".examples");
examples.addEventListener("submit", (event) => {
  if (examples.ariaBusy) event.preventDefault(); // The second of a double click.
  examples.ariaBusy = "true";
});
addEventListener("pageshow", () => (examples.ariaBusy = null));
// Back can restore this page as it was left, in the middle of an upload.
addEventListener("pageshow", ({ persisted }) => persisted && refuse(""));

const carriesFiles = (event) => event.dataTransfer.types.includes("Files");
document.addEventListener("dragover", (event) => {
  if (!carriesFiles(event)) return;
  event.preventDefault();
  form.classList.add("dragging");
});
document.addEventListener("dragleave", (event) => event.relatedTarget || form.classList.remove("dragging"));
document.addEventListener("drop", (event) => {
  if (!carriesFiles(event)) return;
  event.preventDefault();
  form.classList.remove("dragging");
  upload([...event.dataTransfer.files]);
});
