// Names: words that the sentence model has not met. Each can be heard, corrected, and taught by a few takes.

import { changeSettings, request, update } from "../api.js";
import { $, button, make, note, onSubmit, setList } from "../dom.js";
import { play } from "../player.js";
import { t } from "../strings.js";
import { recordFor } from "./record.js";

let turn = 0;

const remove = (text) => changeSettings(({ names }) => ({ names: names.filter((one) => one !== text) }));
const hear = (word) => play({ text: word }, "/api/pronunciation");

function lesson({ takes, looks_like }) {
  if (takes === null) return [note(t("names.untaught"))];
  if (!takes) return [note(t("names.unlearnt"), "warn")];
  return [note(t("names.learnt", { count: takes }), "good"), ...(looks_like ? [note(t("names.alike", { word: looks_like }), "warn")] : [])];
}

function pronunciation(entry) {
  const { word, phones, sound } = entry;
  const field = make("input", { value: sound, maxLength: 200, autocomplete: "off" });
  const form = make(
    "form",
    { className: "inline" },
    make("label", {}, t("names.sound", { word, phones }), field),
    make("button", { ariaLabel: `${t("talk.correct")}: ${word}` }, t("talk.correct")),
    button(t("names.hear"), () => hear(word), { ariaLabel: `${t("names.hear")}: ${word}` }),
  );
  onSubmit(form, async () => {
    await update("PUT", "/api/pronunciation", { word, sound: field.value });
    await hear(word);
  });
  return make("div", { className: "stack close" }, form, ...lesson(entry));
}

function teach(name, lines) {
  const texts = lines.split("\n").filter((line) => line.trim());
  const named = texts.map((text) => (text.toLowerCase().includes(name.toLowerCase()) ? text : `${name}, ${text}`));
  return recordFor("names", (named.length ? named : [name]).map((text) => ({ text, command: "start-name" })));
}

function card({ text, words, sentences, recorded }) {
  const lines = make("textarea", { value: sentences.join("\n"), rows: sentences.length });
  const actions = [
    button(t(recorded ? "names.teach-more" : "names.teach"), () => teach(text, lines.value), { className: "primary" }),
    button(t("remove"), () => remove(text), { ariaLabel: t("remove.named", { text }) }),
  ];
  const said = words.length ? words.map(pronunciation) : [note(t("names.unusable"), "warn")];
  const left = make("div", { className: "stack close" }, make("h2", {}, text), ...said, make("div", { className: "actions" }, ...actions));
  return make("li", { className: "card" }, make("div", { className: "columns even" }, left, make("label", {}, t("names.sentences"), lines)));
}

onSubmit($("name-form"), async () => {
  await update("POST", "/api/names", { text: $("name").value });
  $("name").value = "";
});

async function load() {
  const mine = ++turn;
  $("names-status").textContent = t("names.loading");
  const names = await request("GET", "/api/names").finally(() => mine === turn && ($("names-status").textContent = ""));
  if (mine === turn) setList($("name-list"), names, card);
}

export function forget() {
  turn++;
  setList($("name-list"), [], card);
}

export const ground = ({ settings, models, name_takes }) => [settings.names, settings.sounds, name_takes, models.find(({ talks }) => talks)?.made];

export function enter() {
  load();
}
