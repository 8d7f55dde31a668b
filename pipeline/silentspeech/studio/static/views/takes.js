// Takes: all of the speaker's, to replay, make again, correct, remove and bring back.

import { request } from "../api.js";
import { $, button, make, onSubmit, setList, setText } from "../dom.js";
import { t } from "../strings.js";
import { recordFor } from "./record.js";
import { correctTake, flagNotes, players, removeTake, restoreTake } from "./take-parts.js";

const PAGE = 50;
const FILTERS = {
  all: ({ removed }) => !removed,
  flagged: ({ removed, flags }) => !removed && flags.length > 0,
  removed: ({ removed }) => removed,
};
let takes = [];
let limit = PAGE;
/** The changes that undo what was done here, the latest last. */
let undoing = [];
let edited;

async function load() {
  takes = await request("GET", "/api/takes");
  draw();
}

async function change(underway) {
  undoing.push(await underway);
  await load();
}

function replay(take) {
  $("takes-playing").textContent = take.text;
  $("takes-replay").replaceChildren(...players(take));
}

function edit(take) {
  edited = take;
  $("take-text").value = take.text;
  $("text-dialog").showModal();
}

function row(take) {
  const { id, text, material, session, mode, removed } = take;
  const action = (name, onclick) => button(t(name), onclick, { ariaLabel: `${t(name)}: ${text}` });
  const actions = removed
    ? [action("take.restore", () => change(restoreTake(id)))]
    : [
        action("take.retake", () => recordFor("takes", [{ text, id, mode }])),
        action("take.edit", () => edit(take)),
        action("remove", () => change(removeTake(id))),
      ];
  const labels = [t(`material.${material}`), mode && t(`mode.${mode}`), session].filter(Boolean).join(" · ");
  const about = make("div", { className: "text" }, text, make("p", { className: "hint" }, labels), ...flagNotes(take));
  return make("li", {}, about, make("div", { className: "actions" }, action("take.replay", () => replay(take)), ...actions));
}

function draw() {
  const sought = $("takes-search").value.trim().toLowerCase();
  const matching = takes.filter(FILTERS[$("takes-filter").value]).filter(({ text }) => text.toLowerCase().includes(sought));
  setList($("take-list"), matching.slice(0, limit), row);
  setText($("takes-count"), t("takes.count", { count: matching.length }));
  $("takes-more").hidden = matching.length <= limit;
  $("takes-undo").disabled = !undoing.length;
}

$("takes-filter").addEventListener("change", draw);
$("takes-search").addEventListener("input", draw);
$("takes-more").addEventListener("click", () => ((limit += PAGE), draw()));
$("takes-undo").addEventListener("click", () => undoing.pop()().then(load));
$("text-cancel").addEventListener("click", () => $("text-dialog").close());
onSubmit($("text-form"), () => {
  $("text-dialog").close();
  return change(correctTake(edited, $("take-text").value));
});

export function forget() {
  [takes, undoing, $("takes-search").value] = [[], [], ""];
  draw();
}

export function enter() {
  limit = PAGE;
  replay({ text: t("takes.choose"), streams: [] });
  load();
}
