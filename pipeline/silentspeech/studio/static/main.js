// Starts the page: the speaker, the settings' controls, and which view is shown.

import { changeSettings, chooseSpeaker, poll, state, update, updates } from "./api.js";
import { awaitedStreams, devices, openStreams, restore } from "./capture/devices.js";
import { $, setList } from "./dom.js";
import { showGuide } from "./guide.js";
import "./keys.js";
import { monitors } from "./monitors.js";
import { chooseLanguage, language, t, translate } from "./strings.js";
import * as names from "./views/names.js";
import * as phrases from "./views/phrases.js";
import * as practise from "./views/practise.js";
import * as recalibrate from "./views/recalibrate.js";
import * as record from "./views/record.js";
import * as setup from "./views/setup.js";
import * as start from "./views/start.js";
import * as takes from "./views/takes.js";
import * as talk from "./views/talk.js";
import * as train from "./views/train.js";
import * as voice from "./views/voice.js";

/**
 * A view may have `show(speaker)`, which is called with each new state; `enter()`, which may return a channel;
 * `ground(speaker)`, at whose change it is entered anew; and `forget()`, for when the speaker changes.
 */
const views = { start, setup, phrases, record, takes, train, names, voice, talk, recalibrate, practise };
const controls = document.querySelectorAll("[data-setting]");
const valueOf = (control) => (control.type === "checkbox" ? "checked" : "value");
let shown, speaker, channel, ground;

function turnTo(view) {
  shown = view;
  for (const link of document.querySelectorAll("nav a")) {
    $(link.hash.slice(1)).hidden = link.hash !== `#${view}`;
    link.ariaCurrent = link.hash === `#${view}` ? "page" : null;
  }
  $("title").textContent = t(`view.${view}`);
  $("lede").textContent = t(`lede.${view}`);
  $(view).querySelector(".monitor-slot")?.append(...Object.values(monitors));
  $("title").focus({ preventScroll: true });
  scrollTo(0, 0);
  showGuide();
}

function refresh() {
  const [own, wanted] = [state.speaker, location.hash.slice(1)];
  if (speaker !== (speaker = own?.settings.speaker)) for (const view of Object.values(views)) view.forget?.();
  const view = own && Object.hasOwn(views, wanted) ? wanted : "start";
  if (view !== shown) turnTo(view);
  const now = [view, speaker, openStreams(), awaitedStreams(), views[view].ground?.(own)];
  if (ground !== (ground = JSON.stringify(now))) {
    channel?.close();
    channel = views[view].enter?.();
  }
  views[view].show?.(own);
}

function showSettings() {
  const choices = [...(state.speaker ? [] : [""]), ...state.speakers];
  setList($("speaker"), choices, (name) => new Option(name || t("speaker.none"), name));
  $("speaker").value = state.speaker?.settings.speaker ?? "";
  for (const control of state.speaker ? controls : []) {
    const typing = control === document.activeElement && control.type === "text";
    if (!typing) control[valueOf(control)] = state.speaker.settings[control.dataset.setting];
  }
}

document.documentElement.lang = $("page-language").value = language;
document.title = t("title");
translate(document.querySelector("header"));
translate(document.querySelector("main"));
$("page-language").addEventListener("change", ({ target }) => chooseLanguage(target.value));
$("speaker").addEventListener("change", ({ target }) => chooseSpeaker(target.value));
for (const control of controls) {
  control.addEventListener("change", () => changeSettings({ [control.dataset.setting]: control[valueOf(control)] }));
}
await start.listLanguages();
await update();
if (!state.speaker && state.speakers.length === 1) await chooseSpeaker(state.speakers[0]);
for (const step of [refresh, showSettings, restore]) {
  updates.addEventListener("change", step);
  step();
}
devices.addEventListener("change", refresh);
addEventListener("hashchange", refresh);
poll();
