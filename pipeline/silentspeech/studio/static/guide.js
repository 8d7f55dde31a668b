// The way from an empty folder to a first spoken phrase, and on to sentences and one's own voice.

import { changeSettings, state, updates } from "./api.js";
import { devices, openStreams } from "./capture/devices.js";
import { $, make, setList } from "./dom.js";
import { t } from "./strings.js";

const mouthed = ({ settings, phrase_takes }) => settings.phrases.every((text) => Object.values(phrase_takes).includes(text));
const hasPhrases = ({ settings }) => settings.phrases.length > 1;

/** `settings` are chosen on the way to the step's view. */
const STEPS = [
  { name: "speaker", view: "start", needed: true, done: () => true },
  { name: "camera", view: "setup", needed: true, done: () => openStreams().length > 0 },
  { name: "phrases", view: "phrases", done: hasPhrases },
  { name: "mouth", view: "record", settings: { material: "phrases" }, done: (own) => hasPhrases(own) && mouthed(own) },
  { name: "talk", view: "talk", done: (own) => own.settings.talked },
  { name: "prompts", view: "setup", done: (own) => own.prompts + own.recorded > 0 },
  {
    name: "sentences",
    view: "record",
    settings: { material: "sentences" },
    done: (own) => own.recorded > 0 && own.recorded >= Math.min(own.first_sentences, own.prompts),
  },
  { name: "train", view: "train", done: (own) => own.models.length > 0 },
  { name: "voice", view: "voice", done: (own) => own.voice.made },
];

/** Go to a view, with these settings. */
export async function goTo(view, settings) {
  if (settings && state.speaker) await changeSettings(settings);
  location.hash = view;
}

function lead(link, { view, settings }) {
  return Object.assign(link, { href: `#${view}`, onclick: (event) => (event.preventDefault(), goTo(view, settings)) });
}

/** The first that is not done. Someone who has sentences or a model is not sent back to the phrases. */
function nextStep(done) {
  const reached = state.speaker?.models.length ? "train" : state.speaker?.recorded ? "prompts" : "speaker";
  const passed = STEPS.findIndex(({ name }) => name === reached);
  return STEPS.find(({ needed }, i) => !done[i] && (needed || i > passed));
}

export function showGuide() {
  const done = STEPS.map((step) => Boolean(state.speaker && step.done(state.speaker)));
  const next = nextStep(done);
  setList($("steps"), STEPS.map(({ name }, i) => [name, done[i], name === next?.name]), ([name, isDone, isNext], i) => {
    const link = lead(make("a", { ariaCurrent: isNext ? "step" : null }, t(`step.${name}`)), STEPS[i]);
    return make("li", { className: isDone ? "done" : "" }, link, isDone ? make("span", {}, t("step.done")) : "");
  });
  const there = next && !$(next.view).hidden && (!next.settings || next.settings.material === state.speaker.settings.material);
  $("next").hidden = !next || there;
  if (next) lead($("next"), next).textContent = t("step.next", { step: t(`step.${next.name}`) });
}

updates.addEventListener("change", showGuide);
devices.addEventListener("change", showGuide);
