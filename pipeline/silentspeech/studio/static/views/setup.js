// Set up: which device serves for what, where the mouth is, and the sentences and words to read.

import { changeSettings, state, update } from "../api.js";
import { choose, chosen, devices, openStreams, trackOf } from "../capture/devices.js";
import { SOURCES } from "../capture/packets.js";
import { Channel } from "../channel.js";
import { $, onSubmit, setList, setPill, setText } from "../dom.js";
import { monitors, placeBox } from "../monitors.js";
import { t } from "../strings.js";

const SECONDS_BETWEEN_LOOKS = 0.25;
let picking = false;

async function listDevices() {
  const found = (await navigator.mediaDevices.enumerateDevices()).filter(({ deviceId }) => deviceId);
  $("devices").hidden = !found.length && !SOURCES.some(chosen);
  $("allow").hidden = openStreams().length > 0;
  for (const source of SOURCES) {
    const fitting = found.filter(({ kind }) => kind === (source === "sound" ? "audioinput" : "videoinput"));
    const labels = Object.fromEntries(fitting.map(({ deviceId, label }) => [deviceId, label]));
    const options = { "": t("device.none"), ...(chosen(source) && { [chosen(source)]: t("device.unplugged") }), ...labels };
    setList($(`device-${source}`), Object.entries(options), ([id, label]) => new Option(label, id));
    $(`device-${source}`).value = chosen(source);
  }
}

async function findCameras() {
  await choose("lips");
  const found = await navigator.mediaDevices.enumerateDevices();
  if (found.some(({ kind }) => kind === "audioinput")) await choose("sound");
}

async function pickPrompts(path, text) {
  picking = true;
  show(state.speaker);
  await update("POST", path, text, { count: $("prompt-limit").value }).finally(() => {
    picking = false;
    if (state.speaker) show(state.speaker);
  });
}

function showMouth({ found, box }) {
  placeBox(monitors.lips.querySelector(".mouth"), "lips", box);
  setPill($("mouth-status"), found ? t(`mouth.${found}`) : "", found === "none" ? "warn" : "good");
}

$("allow").addEventListener("click", findCameras);
for (const source of SOURCES) $(`device-${source}`).addEventListener("change", ({ target }) => choose(source, target.value));
$("prompt-text").addEventListener("input", () => ($("prompt-file").value = ""));
onSubmit($("prompt-form"), () => picking || pickPrompts("/api/prompts", $("prompt-file").files[0] ?? $("prompt-text").value));
$("prompts-built-in").addEventListener("click", () => picking || pickPrompts("/api/prompts/built-in"));
$("own-words").addEventListener("change", ({ target }) => changeSettings({ words: target.value.split(/[\n,;]/).filter((word) => word.trim()) }));
devices.addEventListener("change", listDevices);
navigator.mediaDevices.addEventListener("devicechange", listDevices);

export function forget() {
  $("prompt-form").reset();
}

export function show({ prompts, built_in, settings }) {
  $("prompt-count").className = prompts && !picking ? "note good" : "note";
  setText($("prompt-count"), t(picking ? "prompts.picking" : prompts ? "prompts.ready" : "prompts.none", { count: prompts }));
  $("prompts-built-in").hidden = !built_in;
  if (document.activeElement !== $("own-words")) $("own-words").value = settings.words.join(", ");
}

export const ground = ({ settings }) => [settings.regions, settings.point];

export function enter() {
  listDevices();
  showMouth({});
  if (!trackOf("lips")) return;
  const handlers = { ready: () => (channel.sending = true), mouth: showMouth, refused: () => showMouth({}) };
  const channel = new Channel("aim", handlers, { interval: SECONDS_BETWEEN_LOOKS });
  return channel;
}
