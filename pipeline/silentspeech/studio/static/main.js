// Starts the page: settings, keys, and which view is shown.

import { changeSettings, state, update, updates } from "./api.js";
import { STREAMS, capture, openDevice, openStreams, remembered } from "./cameras.js";
import { $, alertUser, make } from "./dom.js";
import { monitors } from "./monitors.js";
import * as practise from "./views/practise.js";
import * as recalibrate from "./views/recalibrate.js";
import * as record from "./views/record.js";
import * as setup from "./views/setup.js";
import * as talk from "./views/talk.js";
import * as train from "./views/train.js";

/** A view's `enter` may return a channel, which is closed on leaving and opened anew when its ground changes. */
const views = { setup, record, recalibrate, train, talk, practise };
const controls = document.querySelectorAll("[data-setting]");
let shown, channel, ground;

function enter() {
  const { speaker, language, material, mode, system, repetition, session, phrases } = state.settings;
  const now = [shown, openStreams(), speaker, language, material, mode, system, repetition, session, phrases];
  if (ground === (ground = JSON.stringify(now))) return;
  channel?.close();
  channel = views[shown].enter();
}

function navigate() {
  const wanted = location.hash.slice(1);
  shown = Object.hasOwn(views, wanted) ? wanted : "setup";
  for (const link of document.querySelectorAll("nav a")) {
    $(link.hash.slice(1)).hidden = link.hash !== `#${shown}`;
    link.ariaCurrent = link.hash === `#${shown}` ? "page" : null;
  }
  $(shown).querySelector(".monitor-slot")?.append(...Object.values(monitors));
  $(shown).querySelector("h1").focus({ preventScroll: true });
  scrollTo(0, 0);
  enter();
}

function showSettings() {
  $("whereabouts").textContent = `${state.settings.speaker} · ${state.folder}`;
  $("speakers").replaceChildren(...state.speakers.map((value) => make("option", { value })));
  $("voices").replaceChildren(new Option("espeak-ng", ""), ...state.voices.map((voice) => new Option(voice)));
  for (const control of controls) {
    control[control.type === "checkbox" ? "checked" : "value"] = state.settings[control.dataset.setting];
  }
}

/** A key presses the shown button that names it, unless the focused control has a use for that key. */
function pressByKey(event) {
  const typing = event.target.matches("input:not([type=checkbox]), select, textarea");
  const activating =
    (event.key === " " && event.target.matches("button, a, input")) ||
    (event.key === "Enter" && event.target.matches("button, a"));
  if (typing || activating || event.ctrlKey || event.metaKey || event.altKey) return;
  const button = [...$(shown).querySelectorAll("[data-key]")].find(
    ({ dataset, offsetParent }) => offsetParent && dataset.key.toLowerCase() === event.key.toLowerCase(),
  );
  if (!button) return;
  event.preventDefault();
  if (!event.repeat) button.click();
}

/** After the mouse has pressed a button, Space must still be the view's main key, not press that one again. */
function releaseFocus(event) {
  if (event.detail && event.target.closest("button, .check")) $(shown).querySelector("h1").focus({ preventScroll: true });
}

addEventListener("unhandledrejection", ({ reason }) => alertUser(reason.message));
$("alert-close").addEventListener("click", () => alertUser(""));
for (const control of controls) {
  const value = () => (control.type === "checkbox" ? control.checked : control.value);
  control.addEventListener("change", () => changeSettings({ [control.dataset.setting]: value() }));
}
updates.addEventListener("change", showSettings);

async function start() {
  await update();
  navigate();
  addEventListener("hashchange", () => {
    alertUser("");
    navigate();
  });
  addEventListener("keydown", pressByKey);
  addEventListener("click", releaseFocus);
  updates.addEventListener("change", enter);
  capture.addEventListener("change", enter);
  await Promise.all([...STREAMS, "sound"].filter(remembered).map((source) => openDevice(source, remembered(source))));
}

start();
