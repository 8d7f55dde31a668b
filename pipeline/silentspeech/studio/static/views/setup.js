// Set up: which device serves for what, and the sentences to read.

import { state, update, updates } from "../api.js";
import { STREAMS, capture, openDevice, openStreams, tracks } from "../cameras.js";
import { $, alertUser } from "../dom.js";

const SOURCES = [...STREAMS, "sound"];

async function listDevices() {
  const devices = (await navigator.mediaDevices.enumerateDevices()).filter(({ deviceId }) => deviceId);
  const allowed = devices.some(({ kind }) => kind === "videoinput");
  $("devices").hidden = !allowed;
  $("allow").hidden = openStreams().length > 0;
  for (const source of SOURCES) {
    const fitting = devices.filter(({ kind }) => kind === (source === "sound" ? "audioinput" : "videoinput"));
    const options = fitting.map(({ label, deviceId }) => new Option(label, deviceId));
    $(`device-${source}`).replaceChildren(new Option("None", ""), ...options);
    $(`device-${source}`).value = tracks[source]?.getSettings().deviceId ?? "";
  }
}

async function findCameras() {
  await openDevice("lips");
  const devices = await navigator.mediaDevices.enumerateDevices();
  if (devices.some(({ kind }) => kind === "audioinput")) await openDevice("sound");
}

function countPrompts() {
  $("prompt-count").className = state.prompts ? "note good" : "note";
  $("prompt-count").textContent = state.prompts
    ? `${state.prompts} ${state.prompts === 1 ? "sentence is" : "sentences are"} ready under Record. Picking again keeps every take.`
    : "None yet. The studio picks those that teach it most for the time spent.";
}

async function pickPrompts(path, text) {
  alertUser("");
  const pressed = document.activeElement;
  $("prompt-form").inert = true;
  $("prompt-count").textContent = "Picking sentences…";
  await update("POST", path, text, { count: $("prompt-limit").value }).finally(() => {
    $("prompt-form").inert = false;
    if (document.activeElement === document.body) pressed.focus();
  });
}

$("allow").addEventListener("click", findCameras);
for (const source of SOURCES) {
  $(`device-${source}`).addEventListener("change", ({ target }) => openDevice(source, target.value));
}
$("prompt-text").addEventListener("input", () => ($("prompt-file").value = ""));
$("prompt-form").addEventListener("submit", (event) => {
  event.preventDefault();
  return pickPrompts("/api/prompts", $("prompt-file").files[0] ?? $("prompt-text").value);
});
$("prompts-shipped").addEventListener("click", () => pickPrompts("/api/prompts/built-in"));
capture.addEventListener("change", listDevices);
navigator.mediaDevices.addEventListener("devicechange", listDevices);
updates.addEventListener("change", countPrompts);

export function enter() {
  listDevices();
}
